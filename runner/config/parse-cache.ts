import { statSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { attempt } from '../common/debug.js';
import { writeCache } from '../common/files.js';
import { readCache } from '../common/stored.js';
import { packageFile } from '../common/package-files.js';
import { stateDirectory, stateHome } from '../state/home.js';
import { shortKey } from './short-key.js';

interface Parsed<T> {
  /** Another build may read the same text another way. */
  build: number;
  kind: string;
  text: string;
  value: T;
  /** Stands in for a schema of the value, which would cost as much as the parse that it saves. */
  checksum: string;
}

const parsedSchema = v.pipe(
  v.object({ build: v.number(), kind: v.string(), text: v.string(), value: v.unknown(), checksum: v.string() }),
  v.check(({ value, checksum }) => checksum === checksumOf(value)),
);

function checksumOf(value: unknown): string {
  return shortKey(JSON.stringify([value]));
}

const inMemory = new Map<string, Parsed<unknown>>();
let thisBuild: number | undefined;

const ONLY_A_CACHE = 'the cache of parsed settings only saves time';

/** Runs `parse`, unless this process or another has already parsed the same text. The result is shared: do not change it. */
export async function parseOnce<T>(kind: string, path: string, text: string, parse: () => Promise<T>): Promise<T> {
  thisBuild ??= statSync(packageFile('dist/policy.json')).ctimeMs;
  const build = thisBuild;
  const name = `${shortKey(kind + path)}.json`;
  const fits = (entry?: Parsed<unknown>): entry is Parsed<T> =>
    entry?.text === text && entry.kind === kind && entry.build === build;
  const known =
    inMemory.get(name) ??
    attempt(ONLY_A_CACHE, () => readCache(join(stateHome(), 'cache/settings', name), parsedSchema));
  const value = fits(known) ? known.value : await parse();
  const entry = fits(known) ? known : { build, kind, text, value, checksum: checksumOf(value) };
  if (entry !== known)
    attempt(ONLY_A_CACHE, () => writeCache(join(stateDirectory('cache/settings'), name), JSON.stringify(entry)));
  inMemory.set(name, entry);
  return entry.value;
}
