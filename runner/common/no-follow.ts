// Opening files in a tree that an agent may be changing. A directory that it swaps for a symlink must not lead us out.
import { constants, openSync, realpathSync } from 'node:fs';

const O_NOFOLLOW_ANY = 0x20000000;
export const HAS_DESCRIPTOR_PATHS = process.platform === 'linux';

/** macOS has no /proc, but can refuse a symlink anywhere in a path. */
export const NO_SYMLINKS = process.platform === 'darwin' ? O_NOFOLLOW_ANY : constants.O_NOFOLLOW;

/** Opens for reading. It follows no symlink, and does not wait for the other end of a pipe. */
export function openNoFollow(path: string | Buffer, flags = 0): number {
  return openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | NO_SYMLINKS | flags);
}

/** Node has no `openat`. This is a path that stays the open directory, whatever is renamed meanwhile. */
export function pathThrough(descriptor: number, path: string): string {
  return HAS_DESCRIPTOR_PATHS ? `/proc/self/fd/${descriptor}` : path;
}

/** The path from which to open names below a directory that we trust, which may itself lie behind a symlink. */
export function trustedStart(directory: string): string {
  return HAS_DESCRIPTOR_PATHS ? directory : realpathSync.native(directory);
}
