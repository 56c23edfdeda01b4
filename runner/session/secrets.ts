// Secret files that git ignores are covered by stand-ins. The real ones are only read.
import { createHash } from 'node:crypto';
import { lstatSync, realpathSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { isWithin, readText, unlessMissing } from '../common/files.js';
import { ignoredAmong } from '../git/host/ignored.js';
import { locateRepository } from '../git/host/locate.js';
import { MaskMemory } from '../state/masked.js';
import { pathInProject } from '../state/project-path.js';
import { sessionDirectory, type SessionRecord } from '../state/sessions.js';

export interface Mask {
  /** Relative to the project. */
  path: string;
  source: string;
}

const ENV_FILE = /^\.env(rc)?($|\.)|\.env$|^\.dev\.vars/;
const TEMPLATE = /[.-](example|sample|template|dist)(\.\w+)?$|(^|\/)(example|sample)\.\w+$/;
const MAX_ENV_BYTES = 1 << 20;
// Not the tail of an unquoted base64 value, which would read as a key.
const KEY = /^(?![A-Za-z\d]*[a-z][A-Za-z\d]*$(?<=.{24}))[A-Za-z_][\w.-]*$/;

function standIn(file: string): string {
  const note = '# Masked by sandbox. The user can show this file with --show.\n';
  if (file.endsWith('.json')) return '{}\n';
  if (!ENV_FILE.test(basename(file)) || lstatSync(file).size > MAX_ENV_BYTES) return note;
  const keys = Object.keys(parseEnv(readText(file) ?? '')).filter((key) => KEY.test(key));
  return note + keys.map((key) => `${key}=masked\n`).join('');
}

/** Once masked, a file stays so: the agent can edit `.gitignore`. */
async function secretsAmong(project: string, candidates: string[]): Promise<string[]> {
  const memory = new MaskMemory(project);
  const fresh = candidates.filter((path) => !memory.has(path));
  // With no repository, nothing says which are meant to be shared but their names.
  const ignored = locateRepository(project)
    ? await ignoredAmong(project, fresh)
    : new Set(fresh.filter((path) => !TEMPLATE.test(path)));
  const secrets = candidates.filter((path) => ignored.has(path) || !fresh.includes(path));
  memory.remember(secrets);
  return secrets;
}

export async function maskSecrets(record: SessionRecord, candidates: string[], show: string[]): Promise<Mask[]> {
  if (candidates.length === 0) return [];
  const { id, project } = record;
  const shown = show
    .flatMap((path) => pathInProject(record, path) ?? [])
    .map((path) => resolve(project, path))
    .map((path) => unlessMissing(() => realpathSync(path)) ?? path);
  const secrets = await secretsAmong(project, candidates);
  return secrets
    .filter((path) => !shown.some((place) => isWithin(join(project, path), place)))
    .map((path) => {
      const source = join(sessionDirectory(id, 'masks'), createHash('sha256').update(path).digest('hex').slice(0, 16));
      writeFileSync(source, standIn(join(project, path)), { mode: 0o644 });
      return { path, source };
    });
}
