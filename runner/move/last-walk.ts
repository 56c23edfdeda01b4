// Compares a directory's top level with what the last snapshot of a project saw there.
import { type Stats } from 'node:fs';
import { join } from 'node:path';
import { statOf } from '../common/files.js';
import { toText } from '../common/raw-path.js';
import { CTIME, field, INODE, namesOf, SIZE } from '../snapshot/walk/folder.js';
import { readStatCache } from '../snapshot/walk/stat-cache.js';
import { projectFile } from '../state/projects.js';

export interface Entry {
  inode: number;
  ctimeMs: number;
  size: number;
  /** What has its name in the directory now. */
  now: Stats | undefined;
}

/** What the last walk saw at the top of `origin`, beside what is in `directory`. An unknown inode is NaN. */
export async function lastSeen(origin: string, directory: string): Promise<{ inode: number; entries: Entry[] }> {
  const { root } = (await readStatCache(projectFile(origin, 'stat-cache'))) ?? {};
  if (!root) return { inode: NaN, entries: [] };
  const entries = namesOf(root).map((name, index) => ({
    inode: field(root, index, INODE),
    ctimeMs: field(root, index, CTIME),
    size: field(root, index, SIZE),
    now: statOf(join(directory, toText(name))),
  }));
  return { inode: Number.parseInt(root.stamp), entries };
}

/** Whether at least half of the entries are in `directory` too, with the same size if they are files. */
export async function hasLikeFiles(directory: string, origin: string): Promise<boolean> {
  const { entries } = await lastSeen(origin, directory);
  const alike = entries.filter(({ now, size }) => now && (now.isDirectory() || now.size === size));
  return alike.length > 0 && alike.length >= entries.length / 2;
}
