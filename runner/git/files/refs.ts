// Refs as data: read from git's files with no spawn, and checked, since one side's files are an agent's.
import { readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { GitFiles } from './git-files.js';
import { settledStamp } from './git-files.js';

/** A ref's value is an object id, or `ref: NAME`. */
export type Refs = Map<string, string>;

const OBJECT_ID = /^(?!0+$)([0-9a-f]{40}|[0-9a-f]{64})$/;
const BAD_NAME = /[\x00-\x20\x7f~^:?*[\\]|\.\.|@\{|\/[./]|\.lock(\/|$)|[./]$/;
export const PER_WORKTREE_REF = /^refs\/(bisect|rewritten|worktree)\//;
const FILES_A_TURN = 250;
const MAX_REF_BYTES = 4096;

export function isObjectId(value: string | undefined): value is string {
  return value !== undefined && OBJECT_ID.test(value);
}

export function isRefName(name: string): boolean {
  return name.startsWith('refs/') && !BAD_NAME.test(name);
}

export function symbolicTarget(value: string | undefined): string | undefined {
  return value?.startsWith('ref: ') ? value.slice(5) : undefined;
}

export function parseRef(content: Buffer | string | undefined): string | undefined {
  const value = content?.toString().trimEnd();
  return isObjectId(value) || isRefName(symbolicTarget(value) ?? '') ? value : undefined;
}

/** The commit that a HEAD with this value is at. */
export function resolveHead(
  head: string | undefined,
  valueOf: (name: string) => string | undefined,
): string | undefined {
  const branch = symbolicTarget(head);
  return branch === undefined ? head : valueOf(branch);
}

/** What was last read from each file or directory, with its stamp. Reading thousands of refs again is slow. */
export type RefCache = Map<string, { stamp: string; refs: Refs; directories: string[] }>;

function parsePackedRefs(text = ''): Refs {
  const refs: Refs = new Map();
  for (const [, id = '', name = ''] of text.matchAll(/(?:^|\n)([0-9a-f]{40}(?:[0-9a-f]{24})?) ([^\n]+)/g)) {
    if (isRefName(name)) refs.set(name, id);
  }
  return refs;
}

/** A new map each time, the caller's to change. */
export function readPackedRefs(files: GitFiles, cache: RefCache = new Map()): Refs {
  const [key, stamp] = [`${files.path}/packed-refs`, settledStamp(files.stat('packed-refs'))];
  const cached = cache.get(key);
  const refs = cached && cached.stamp === stamp ? cached.refs : parsePackedRefs(files.text('packed-refs'));
  if (stamp) cache.set(key, { stamp, refs, directories: [] });
  return new Map(refs);
}

/** Git takes any bytes for a name. One that is not UTF-8 goes by its nearest text, so that its commits are not lost. */
function bytesOfNames(anchor: string): Map<string, Buffer> {
  return new Map(readdirSync(anchor, 'buffer').map((bytes) => [bytes.toString(), bytes]));
}

async function readRefDirectory(files: GitFiles, directory: string): Promise<{ refs: Refs; directories: string[] }> {
  const entries = files.list(directory);
  const names = entries.filter((entry) => entry.isFile()).map(({ name }) => name);
  const raw = names.some((name) => name.includes('\ufffd')) ? files.enter(directory, bytesOfNames) : undefined;
  const refs: Refs = new Map();
  for (let start = 0; start < names.length; start += FILES_A_TURN) {
    if (start > 0) await nextTurn();
    files.enter(directory, (anchor) => {
      for (const name of names.slice(start, start + FILES_A_TURN)) {
        const bytes = raw?.get(name);
        const path = bytes ? Buffer.concat([Buffer.from(`${anchor}/`), bytes]) : `${anchor}/${name}`;
        const value = isRefName(`${directory}/${name}`) && parseRef(files.textEntered(path, MAX_REF_BYTES));
        if (value) refs.set(`${directory}/${name}`, value);
      }
    });
  }
  return { refs, directories: files.directories(directory, entries) };
}

export async function readLooseRefs(
  files: GitFiles,
  cache: RefCache,
  directory = 'refs',
  all: Refs = new Map(),
): Promise<Refs> {
  const [key, stamp] = [`${files.path}/${directory}`, settledStamp(files.stat(directory))];
  const cached = cache.get(key);
  const { refs, directories } = cached && cached.stamp === stamp ? cached : await readRefDirectory(files, directory);
  if (stamp) cache.set(key, { stamp, refs, directories });
  for (const [name, value] of refs) all.set(name, value);
  for (const below of directories) await readLooseRefs(files, cache, below, all);
  return all;
}

export async function readRefs(files: GitFiles, cache: RefCache = new Map()): Promise<Refs> {
  // Loose ones first: `git pack-refs` writes the packed file before it removes them.
  const loose = await readLooseRefs(files, cache);
  const refs = readPackedRefs(files, cache);
  for (const [name, value] of loose) refs.set(name, value);
  return refs;
}

/** Moves, makes or (with no `to`) deletes a ref in git's files, unless it has left `from`. */
export function swapRef(
  files: GitFiles,
  name: string,
  from: string | undefined,
  to: string | undefined,
  packed: Refs,
): boolean {
  const isUnchanged = (): boolean => (parseRef(files.read(name)) ?? packed.get(name)) === from;
  if (to === undefined && packed.has(name)) {
    const before = files.text('packed-refs') ?? '';
    const after = before.replace(/^\w+ ([^\n]+)\n(\^\w+\n)?/gm, (record, other) => (other === name ? '' : record));
    if (!files.swap('packed-refs', after, () => isUnchanged() && files.text('packed-refs') === before)) return false;
  }
  if (!files.swap(name, to && `${to}\n`, isUnchanged)) return false;
  if (to !== undefined) return true;
  // What is left of `a/b`, in the refs or the reflogs, would keep a branch `a` from being made.
  for (let path = name; path.split('/').length > 2; path = dirname(path)) {
    if (path !== name && files.stat(path)?.isDirectory()) files.remove(path);
    files.remove(`logs/${path}`);
  }
  return true;
}

export function shortName(ref: string): string {
  return ref.replace(/^refs\/(heads\/)?/, '');
}
