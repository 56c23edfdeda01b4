// Opening thousands of loose refs would be most of a session's start, so a crowded directory is remembered.
import { join } from 'node:path';
import * as v from 'valibot';
import { writeCache } from '../../common/files.js';
import { readCache } from '../../common/stored.js';
import { projectDirectory, projectKey } from '../../state/projects.js';
import { HostRepository } from '../host/repository.js';
import type { Mirror } from './mirror.js';
import { type RefCache, type Refs } from '../files/refs.js';

const CROWDED = 200;

type Stored = [key: string, stamp: string, refs: [string, string][], directories: string[]][];

const storedSchema = v.array(
  v.tuple([v.string(), v.string(), v.array(v.tuple([v.string(), v.string()])), v.array(v.string())]),
);

const caches = new WeakMap<Mirror, RefCache>();

export function refCacheOf(mirror: Mirror): RefCache {
  const cache = caches.get(mirror) ?? new Map();
  caches.set(mirror, cache);
  return cache;
}

/** The real refs, read with the help of what the project's earlier sessions saw. */
export async function readRefsAtStart(mirror: Mirror, project: string): Promise<Refs> {
  const file = join(projectDirectory(project, 'git'), `${projectKey(mirror.gitDirectory)}.refs-v1.json`);
  const cache = refCacheOf(mirror);
  const stored = readCache(file, storedSchema) ?? [];
  for (const [key, stamp, refs, directories] of stored) cache.set(key, { stamp, refs: new Map(refs), directories });
  const all = await new HostRepository(mirror).refs(cache);
  const crowded = [...cache].filter(
    ([key, { refs }]) => refs.size >= CROWDED && key.startsWith(`${mirror.commonDirectory}/refs/`),
  );
  if (crowded.some(([, { stamp }]) => !stored.some(([, known]) => known === stamp))) {
    const fresh: Stored = crowded.map(([key, { stamp, refs, directories }]) => [key, stamp, [...refs], directories]);
    writeCache(file, JSON.stringify(fresh));
  }
  return all;
}
