// Secret files that git ignores are covered by stand-ins. The real ones are only read.
import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { attempt } from '../common/debug.js';
import { isWithin, readText, unlessMissing } from '../common/files.js';
import { pathKinds } from '../common/path-kinds.js';
import type { ProjectSecrets, SecretFile } from '../container/contract.js';
import { ignoredAmong } from '../git/host/ignored.js';
import { locateRepository } from '../git/host/locate.js';
import { MaskMemory } from '../state/mask-memory.js';
import { sessionDirectory } from '../state/sessions.js';
import { pathInWorkspace, type Workspace } from '../state/workspace.js';
import type { Cover } from './plan.js';

const MAX_ENV_BYTES = 1 << 20;
// A variable's name. The last line of an unquoted base64 value parses as one, and is secret, so it must not match.
const KEY = /^(?![A-Za-z\d]*[a-z][A-Za-z\d]*$(?<=.{24}))[A-Za-z_][\w.-]*$/;

function standIn(file: string): string {
  const note = '# Masked by sandbox. The user can show this file with --show.\n';
  if (file.endsWith('.json')) return '{}\n';
  if (!pathKinds().isListed('variables', file) || lstatSync(file).size > MAX_ENV_BYTES) return note;
  const keys = Object.keys(parseEnv(readText(file) ?? '')).filter((key) => KEY.test(key));
  return note + keys.map((key) => `${key}=masked\n`).join('');
}

/** Once masked, a file stays so: the agent can edit `.gitignore`. */
async function secretsAmong(project: string, candidates: string[]): Promise<string[]> {
  const memory = new MaskMemory(project);
  const fresh = candidates.filter((path) => !memory.has(path));
  // With no repository, or a damaged memory, only a name such as `.env.example` says that a file is not secret.
  const ignored =
    locateRepository(project) && !memory.isDamaged
      ? await ignoredAmong(project, fresh)
      : new Set(fresh.filter((path) => !pathKinds().isListed('templates', path)));
  return candidates.filter((path) => ignored.has(path) || !fresh.includes(path));
}

/** The files that a survey would list as `secretCandidates`. An image is built before there is a survey. */
function candidatesIn(project: string, directory = ''): string[] {
  const kinds = pathKinds();
  const readable = <T>(read: () => T): T | undefined => attempt('a build cannot copy what we cannot read', read);
  const entries = readable(() => readdirSync(join(project, directory), { withFileTypes: true })) ?? [];
  return entries.flatMap((entry) => {
    if (entry.isDirectory())
      return kinds.dependencyDirectory(entry.name) ? [] : candidatesIn(project, join(directory, entry.name));
    if (!kinds.isSecret(entry.name)) return [];
    const real = readable(() => realpathSync.native(join(project, directory, entry.name)));
    return real && isWithin(real, project) && statSync(real).isFile() ? [relative(project, real)] : [];
  });
}

/** For an image's build, which reads from the checkout even when the session works in a worktree. */
export function projectSecrets(projects: string[], show: string[]): ProjectSecrets {
  const roots = [...new Set(projects)];
  async function findIn(root: string): Promise<SecretFile[]> {
    const shown = realPaths(root, show);
    const paths = (await secretsAmong(root, candidatesIn(root))).map((path) => join(root, path));
    return paths.map((path) => ({ path, isShown: shown.some((place) => isWithin(path, place)) }));
  }
  return { roots, find: async () => (await Promise.all(roots.map(findIn))).flat() };
}

function realPaths(project: string, paths: string[]): string[] {
  return paths.map((path) => resolve(project, path)).map((path) => unlessMissing(() => realpathSync(path)) ?? path);
}

export async function maskSecrets(
  session: string,
  workspace: Workspace,
  candidates: string[],
  show: string[],
): Promise<Cover[]> {
  if (candidates.length === 0) return [];
  const project = workspace.hostPath;
  const shown = realPaths(
    project,
    show.flatMap((path) => pathInWorkspace(workspace, path) ?? []),
  );
  const secrets = await secretsAmong(project, candidates);
  new MaskMemory(project).remember(secrets);
  return secrets
    .filter((path) => !shown.some((place) => isWithin(join(project, path), place)))
    .map((path) => {
      const source = join(
        sessionDirectory(session, 'masks'),
        createHash('sha256').update(path).digest('hex').slice(0, 16),
      );
      writeFileSync(source, standIn(join(project, path)), { mode: 0o644 });
      return { path, source };
    });
}
