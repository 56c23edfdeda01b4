// Masks, read-only files and private git directories are mounts. When the host removes or replaces such a file, the
// kernel drops its mount, and a running container cannot be given another.
import { lstatSync } from 'node:fs';
import { basename, join } from 'node:path';
import { unlessMissing } from '../common/files.js';

export interface Guard {
  /** Relative to the project, at the session's start. */
  path: string;
  /** A mount follows its file when a directory above it is renamed. */
  moved: boolean;
}

/** Returns the function that tells how these paths stand by then. */
export function trackGuards(project: string, paths: readonly string[]): () => Guard[] {
  const inodeOf = (path: string): number | undefined => unlessMissing(() => lstatSync(join(project, path)).ino);
  const inodes = paths.map(inodeOf);
  return () => paths.map((path, index) => ({ path, moved: inodeOf(path) !== inodes[index] }));
}

/** The guards that would be lost if the host wrote or removed these files. */
export function guardsLostBy(guards: readonly Guard[], files: readonly { path: string }[]): string[] {
  // A mount point itself cannot be renamed inside, so wherever it now is, it has kept its last name.
  const isHit = ({ path, moved }: Guard): boolean =>
    files.some((file) => (moved ? file.path.split('/').includes(basename(path)) : file.path === path));
  return guards.filter(isHit).map(({ path }) => path);
}
