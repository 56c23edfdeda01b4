import { chmodSync, closeSync, constants, fchmodSync, fstatSync, openSync } from 'node:fs';
import { hasCode } from '../../common/errors.js';
import { HAS_DESCRIPTOR_PATHS, NO_SYMLINKS, openNoFollow, pathThrough } from '../../common/no-follow.js';
import { ourUser } from '../../host/host.js';
import { PERMISSIONS } from '../modes.js';
import { childPath, toRaw, toSystem, type RawPath } from '../../common/raw-path.js';

const { O_RDONLY, O_DIRECTORY } = constants;
const O_PATH = 0o10000000;

/** What the kernel says when a name has gone, or is no longer the kind of thing that we saw. */
export const REPLACED = ['ENOENT', 'ENOTDIR', 'ELOOP', 'EISDIR', 'ENXIO', 'EINVAL', 'EAGAIN'];
export const DENIED = ['EACCES', 'EPERM', 'EROFS'];

/**
 * An open directory of the project. Names are resolved from its descriptor, so that a directory
 * which the agent swaps for a symlink never leads the host to read or write outside.
 */
export class Directory {
  /** The mode to put back on closing, when we had to give ourselves access. */
  private lockedMode: number | undefined;

  private constructor(
    readonly fd: number,
    readonly path: RawPath,
    /** By name, which is faster, and safe only for metadata. */
    readonly absolute: RawPath,
  ) {}

  static root(project: string): Directory {
    return new Directory(openSync(project, O_RDONLY | O_DIRECTORY), '', toRaw(project));
  }

  get mode(): number {
    return constants.S_IFDIR | (this.lockedMode ?? fstatSync(this.fd).mode);
  }

  at(name: string): string | Buffer {
    return toSystem(`${pathThrough(this.fd, this.absolute)}/${name}`);
  }

  /** Opens for reading, even what its owner has made unreadable. */
  open(name: string, flags = 0): number {
    const open = (): number => openNoFollow(this.at(name), flags);
    try {
      return open();
    } catch (error) {
      if (!hasCode(error, 'EACCES') || !HAS_DESCRIPTOR_PATHS) throw error;
    }
    const handle = openSync(this.at(name), O_PATH | NO_SYMLINKS | flags);
    try {
      const { mode } = fstatSync(handle);
      chmodSync(`/proc/self/fd/${handle}`, (mode & PERMISSIONS) | 0o400);
      try {
        return open();
      } finally {
        chmodSync(`/proc/self/fd/${handle}`, mode & PERMISSIONS);
      }
    } finally {
      closeSync(handle);
    }
  }

  enter(name: string): Directory {
    return new Directory(this.open(name, O_DIRECTORY), childPath(this.path, name), `${this.absolute}/${name}`);
  }

  /** Until `close`, adds these of the owner's permissions. */
  grant(bits: number): void {
    const { mode, uid } = fstatSync(this.fd);
    if ((mode & bits) === bits || uid === 0 || uid !== ourUser().uid) return;
    fchmodSync(this.fd, (mode & PERMISSIONS) | bits);
    this.lockedMode ??= mode & PERMISSIONS;
  }

  setMode(mode: number): void {
    this.lockedMode = mode & PERMISSIONS;
  }

  close(): void {
    try {
      if (this.lockedMode !== undefined) fchmodSync(this.fd, this.lockedMode);
    } finally {
      closeSync(this.fd);
    }
  }
}

/** Runs `work` in the directory at `path` below `from`. */
export async function inDirectory<T>(
  from: Directory,
  path: RawPath,
  work: (directory: Directory) => T | Promise<T>,
): Promise<T> {
  if (path === '') return work(from);
  const [name = '', ...below] = path.split('/');
  const directory = from.enter(name);
  try {
    directory.grant(0o500);
    return await inDirectory(directory, below.join('/'), work);
  } finally {
    directory.close();
  }
}
