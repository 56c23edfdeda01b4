// Mounts that only this checkout needs, such as the mask of its `.env`, live in Compose's override file.
import { appendFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isMap, isSeq, type YAMLSeq } from 'yaml';
import { readText } from '../common/files.js';
import { TEAM } from './paths.js';
import { readComposeFile } from './compose-file.js';
import type { Expectation } from './expectations.js';
import { composeFileName, OVERRIDE_FILES } from './team-files.js';

/** Compose ignores a key that starts with `x-`, so it can mark the entries that are ours to remove. */
const MARK = 'x-sandbox';

type Wanted = Pick<Expectation, 'source' | 'target' | 'writable'>;

/** Compose would read `$` as the start of a variable. */
const escapeDollars = (text: string): string => text.replaceAll('$', '$$$$');

interface BindEntry {
  type: 'bind';
  source: string;
  target: string;
  read_only: boolean;
  bind: { create_host_path: boolean };
}

/** In this long form a missing source is an error, where the short form would create a directory. */
export function bindEntry({ source, target, writable }: Wanted): BindEntry {
  const bind = { create_host_path: false };
  return {
    type: 'bind',
    source: `./${escapeDollars(source ?? '')}`,
    target: escapeDollars(target),
    read_only: !writable,
    bind,
  };
}

function overrideName(): string {
  const present = (name: string): boolean => existsSync(join(TEAM.project, name));
  return OVERRIDE_FILES.find(present) ?? composeFileName(TEAM.project).replace('.', '.override.');
}

export function keepOutOfGit(name: string): void {
  const exclude = join(TEAM.project, '.git/info/exclude');
  mkdirSync(join(exclude, '..'), { recursive: true });
  if (!readText(exclude)?.split('\n').includes(`/${name}`)) appendFileSync(exclude, `\n/${name}\n`);
}

/** Adds what is unmet and drops what is no longer expected. Returns the file's name if that changed it. */
export function updateOverride(expected: Expectation[], unmet: string[]): string | undefined {
  const name = overrideName();
  const path = join(TEAM.project, name);
  const { document } = readComposeFile(path);
  const place = ['services', 'dev', 'volumes'];
  const found = document.getIn(place);
  const volumes = isSeq(found) ? found : (document.createNode([]) as YAMLSeq);
  const ours = volumes.items.filter((item) => isMap(item) && item.has(MARK));
  const listed = ours.map((item) => (isMap(item) ? item.get('target') : undefined));
  const needed = expected.filter(
    ({ source, target }) => source && (unmet.includes(target) || listed.includes(escapeDollars(target))),
  );
  if (needed.length + ours.length === 0) return undefined;

  const itself = { source: name, target: path, writable: false };
  const entries = [...needed.filter(({ target }) => target !== path), itself].map((mount) => ({
    ...bindEntry(mount),
    [MARK]: true,
  }));
  // Their order means nothing to Compose, so another order must not cost the user a restart.
  const textOf = (items: unknown[]): string => String(items.map((item) => JSON.stringify(item)).sort());
  if (textOf(entries) === textOf(ours)) return undefined;
  volumes.items = [
    ...volumes.items.filter((item) => !ours.includes(item)),
    ...entries.map((entry) => document.createNode(entry)),
  ];
  volumes.flow = false;
  document.setIn(place, volumes);
  keepOutOfGit(name);
  writeFileSync(path, String(document));
  return name;
}
