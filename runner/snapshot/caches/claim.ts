// How a directory says that it is a cache.
import { closeSync, fstatSync, readSync } from 'node:fs';
import { hasCode } from '../../common/errors.js';
import { baseName } from '../../common/raw-path.js';
import { DENIED, REPLACED, type Directory } from '../walk/directory.js';

/** Tells one tag from any other. To write, move or link a tag changes its ctime. */
export interface Tag {
  inode: number;
  ctime: number;
}

/** A `__pycache__` has no tag, and proves itself by holding nothing else. */
export type Claim = Tag | 'bytecode';

const CACHE_TAG = 'CACHEDIR.TAG';
const CACHE_SIGNATURE = 'Signature: 8a477f597d28d172789f06886806bc55';
/** Python writes under a numbered name first. */
const BYTECODE = /\.py[co](\.\d+)?$/;

export function isSameTag(a: Tag | undefined, b: Tag): boolean {
  return a?.inode === b.inode && a.ctime === b.ctime;
}

export function claimOf(directory: Directory, names: readonly string[]): Claim | undefined {
  if (baseName(directory.path) === '__pycache__' && names.every((name) => BYTECODE.test(name))) return 'bytecode';
  if (directory.path === '' || !names.includes(CACHE_TAG)) return undefined;
  let fd;
  try {
    fd = directory.open(CACHE_TAG);
    const head = Buffer.alloc(CACHE_SIGNATURE.length);
    readSync(fd, head);
    const { ino, ctimeMs } = fstatSync(fd);
    return head.toString('latin1') === CACHE_SIGNATURE ? { inode: ino, ctime: ctimeMs } : undefined;
  } catch (error) {
    if (hasCode(error, ...REPLACED, ...DENIED)) return undefined;
    throw error;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
