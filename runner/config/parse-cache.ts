import { statSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { ignoring } from '../common/debug.js';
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

/** The cache only saves time, so one that is damaged or read-only is no error. */
function attempt<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    return ignoring('it is only a cache')(error);
  }
}

/** What `parse` made of this very text before, in this process or another; else it runs. Do not change the result. */
export async function parseOnce<T>(kind: string, path: string, text: string, parse: () => Promise<T>): Promise<T> {
  const build = (thisBuild ??= statSync(packageFile('dist/policy.json')).ctimeMs);
  const name = `${shortKey(kind + path)}.json`;
  const fits = (entry?: Parsed<unknown>): entry is Parsed<T> =>
    entry?.text === text && entry.kind === kind && entry.build === build;
  const known = inMemory.get(name) ?? attempt(() => readCache(join(stateHome(), 'cache/settings', name), parsedSchema));
  const value = fits(known) ? known.value : await parse();
  const entry = fits(known) ? known : { build, kind, text, value, checksum: checksumOf(value) };
  if (entry !== known) attempt(() => writeCache(join(stateDirectory('cache/settings'), name), JSON.stringify(entry)));
  inMemory.set(name, entry);
  return entry.value;
}
