import { lstatSync } from 'node:fs';
import { ignoring } from '../../common/debug.js';
import { hasCode } from '../../common/errors.js';
import { isAscii, toSystem } from '../../common/raw-path.js';
import type { Directory } from './directory.js';
import { CTIME, INODE, LINKS, MODE, MTIME, SIZE } from './folder.js';

/** Fills the row at `at` with what `lstat` says. False when there is no such name. */
export type StatAt = (directory: Directory, name: string, rows: Float64Array, at: number) => boolean;

export const nodeStatAt: StatAt = (directory, name, rows, at) => {
  let stats;
  try {
    stats = lstatSync(toSystem(`${directory.absolute}/${name}`), { throwIfNoEntry: false });
  } catch (error) {
    if (!hasCode(error, 'ENAMETOOLONG', 'ENOTDIR', 'ELOOP')) throw error;
    stats = lstatSync(directory.at(name), { throwIfNoEntry: false });
  }
  if (stats === undefined) return false;
  rows[at + MODE] = stats.mode;
  rows[at + SIZE] = stats.size;
  rows[at + MTIME] = stats.mtimeMs;
  rows[at + CTIME] = stats.ctimeMs;
  rows[at + INODE] = stats.ino;
  rows[at + LINKS] = stats.nlink;
  return true;
};

const AT_SYMLINK_NOFOLLOW = 0x100;
const STATX_BASIC_STATS = 0x7ff;
/** Offsets in `struct statx`, which is the same on every architecture. */
const STATX = { links: 16, mode: 28, inode: 32, size: 40, ctime: 96, mtime: 112, length: 256 };

async function loadStatx(): Promise<StatAt> {
  const { default: koffi } = await import('koffi');
  const statx = koffi.load('libc.so.6').func('int statx(int, const char *, int, uint32_t, void *)');
  const buffer = Buffer.alloc(STATX.length);
  const view = new DataView(buffer.buffer, buffer.byteOffset);
  const long = (offset: number): number => view.getInt32(offset + 4, true) * 2 ** 32 + view.getUint32(offset, true);
  const time = (offset: number): number => long(offset) * 1000 + view.getUint32(offset + 8, true) / 1e6;
  return (directory, name, rows, at) => {
    const path = isAscii(name) ? name : Buffer.from(`${name}\0`, 'latin1');
    // Node turns a failure into its usual error.
    if (statx(directory.fd, path, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, buffer) !== 0) {
      return nodeStatAt(directory, name, rows, at);
    }
    rows[at + MODE] = view.getUint16(STATX.mode, true);
    rows[at + SIZE] = long(STATX.size);
    rows[at + MTIME] = time(STATX.mtime);
    rows[at + CTIME] = time(STATX.ctime);
    rows[at + INODE] = long(STATX.inode);
    rows[at + LINKS] = view.getUint32(STATX.links, true);
    return true;
  };
}

let fast: Promise<StatAt> | undefined;

/** `statx` from the open directory takes under half of `lstatSync`'s time, once 6 ms have gone on loading it. It needs glibc. */
export function fastStatAt(): Promise<StatAt> {
  if (process.platform !== 'linux') return Promise.resolve(nodeStatAt);
  fast ??= loadStatx().catch((error) => ignoring("Node's own lstat serves too")(error) ?? nodeStatAt);
  return fast;
}
