// What a walk knows of one directory. Entries are rows of a typed array: half a million of them take 50 MB.
import { isDirectory } from '../modes.js';
import { childPath, type RawPath } from '../../common/raw-path.js';

export const MODE = 0;
export const SIZE = 1;
export const MTIME = 2;
/** `UNSETTLED` when the file was so new that another write could follow with the same times. */
export const CTIME = 3;
export const INODE = 4;
export const LINKS = 5;
export const STATE = 6;
export const ROW = 7;

export const UNSETTLED = -1;
export const OID_BYTES = 20;

/** Why something has no copy in a snapshot. These names are stored. */
export const UNSAVED = ['cache', 'oversize', 'unreadable', 'special'] as const;
export type Unsaved = (typeof UNSAVED)[number];

/** An entry's state: one of these, or an index into `UNSAVED`. */
export const SAVED = -1;
export const PENDING = -2;
export const GONE = -3;
export const [CACHE, OVERSIZE, UNREADABLE, SPECIAL] = [0, 1, 2, 3];

/** A folder that has its `tree` never changes again, so walks share all that stayed the same. */
export interface Folder {
  /** Sorted, and joined by NULs. */
  names: string;
  rows: Float64Array;
  oids: Buffer;
  children: Map<string, Folder>;
  /** The directory's inode and times when it was listed; '' when they would not show a later change. */
  stamp: string;
  cache: boolean;
  /** Of all that is saved, or to be saved, in and below it. */
  files: number;
  bytes: number;
  tree?: string;
  /** The tree's `%meta` blob, if it has one. */
  meta?: string;
}

/** Splitting a very long listing at every walk would hold up the event loop. */
const LONG_LISTING = 1 << 16;
const longListings = new WeakMap<Folder, readonly string[]>();

export function namesOf(folder: Folder | undefined): readonly string[] {
  if (!folder?.names) return [];
  const names = longListings.get(folder) ?? folder.names.split('\0');
  if (folder.names.length > LONG_LISTING) longListings.set(folder, names);
  return names;
}

export function field(folder: Folder, index: number, column: number): number {
  return folder.rows[index * ROW + column]!;
}

export function folderAt(root: Folder | undefined, path: RawPath): Folder | undefined {
  return path === '' ? root : path.split('/').reduce((folder, name) => folder?.children.get(name), root);
}

/** Each folder with its path, parents first, and whether it lies in a cache. */
export function* foldersOf(root: Folder): Generator<[Folder, RawPath, boolean]> {
  const stack: [Folder, RawPath, boolean][] = [[root, '', false]];
  for (let next = stack.pop(); next; next = stack.pop()) {
    yield next;
    const [folder, path, inCache] = next;
    for (const [name, child] of folder.children) stack.push([child, childPath(path, name), inCache || child.cache]);
  }
}

/** Sets `files` and `bytes`, from the folder's entries and its children's totals. */
export function weigh(folder: Folder): void {
  folder.files = 0;
  folder.bytes = 0;
  for (let index = 0; index * ROW < folder.rows.length; index++) {
    const state = field(folder, index, STATE);
    if ((state !== SAVED && state !== PENDING) || isDirectory(field(folder, index, MODE))) continue;
    folder.files++;
    folder.bytes += field(folder, index, SIZE);
  }
  for (const child of folder.children.values()) {
    if (child.cache) continue;
    folder.files += child.files;
    folder.bytes += child.bytes;
  }
}
