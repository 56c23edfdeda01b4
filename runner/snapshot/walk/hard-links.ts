// A write to a hard-linked file reaches all of its names, and pnpm and uv link a project to a store that others share.
import {
  closeSync,
  constants,
  copyFileSync,
  fstatSync,
  lchownSync,
  lutimesSync,
  renameSync,
  unlinkSync,
} from 'node:fs';
import { hasCode } from '../../common/errors.js';
import { unlessMissing } from '../../common/files.js';
import type { Reporter } from '../../common/reporter.js';
import { isRoot } from '../../host/host.js';
import { isFile } from '../modes.js';
import { childPath, toSystem, type RawPath } from '../../common/raw-path.js';
import { isDue, rest } from '../pace.js';
import { DENIED, inDirectory, REPLACED, type Directory } from './directory.js';
import { field, foldersOf, INODE, LINKS, MODE, MTIME, namesOf, OVERSIZE, ROW, STATE, type Folder } from './folder.js';

/** If a kill leaves this temporary file, the file beside it is still shared, so the next run returns and removes it. */
const TEMPORARY = '.sandbox-unshare.tmp';

/** The files that have more names than the project holds, by directory. */
export function findShared(root: Folder): Map<RawPath, string[]> {
  const unseen = new Map<string, number>();
  const linked: [RawPath, string, string][] = [];
  for (const [folder, path, inCache] of foldersOf(root)) {
    let names;
    for (let index = 0; index * ROW < folder.rows.length; index++) {
      if (field(folder, index, LINKS) < 2 || !isFile(field(folder, index, MODE))) continue;
      // A file that is read-only inside can stay linked. Its other names in the project cannot, so it is not counted.
      if (field(folder, index, STATE) === OVERSIZE && !inCache) continue;
      const inode = `${field(folder, index, INODE)} ${field(folder, index, MTIME)}`;
      unseen.set(inode, (unseen.get(inode) ?? field(folder, index, LINKS)) - 1);
      names ??= namesOf(folder);
      linked.push([path, names[index]!, inode]);
    }
  }
  const shared = new Map<RawPath, string[]>();
  for (const [path, name, inode] of linked) {
    if (unseen.get(inode) !== 0) (shared.get(path) ?? shared.set(path, []).get(path)!).push(name);
  }
  return shared;
}

function replaceWithCopy(directory: Directory, name: string): void {
  const fd = directory.open(name);
  const temporary = directory.at(TEMPORARY);
  try {
    const stats = fstatSync(fd);
    if (!stats.isFile()) return;
    const source = process.platform === 'linux' ? toSystem(`/proc/self/fd/${fd}`) : directory.at(name);
    copyFileSync(source, temporary, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    if (isRoot() && stats.uid + stats.gid > 0) lchownSync(temporary, stats.uid, stats.gid);
    lutimesSync(temporary, stats.atimeMs / 1000, stats.mtimeMs / 1000);
    renameSync(temporary, directory.at(name));
  } finally {
    closeSync(fd);
  }
}

/** Gives each file an inode of its own, with the same content, mode and times. Returns those that we may not replace. */
export async function unshare(
  root: Directory,
  shared: Map<RawPath, string[]>,
  reporter?: Reporter,
): Promise<RawPath[]> {
  const refused: RawPath[] = [];
  let done = 0;
  for (const [path, names] of shared) {
    await inDirectory(root, path, async (directory) => {
      const tidy = (): void => unlessMissing(() => unlinkSync(directory.at(TEMPORARY)));
      directory.grant(0o700);
      tidy();
      for (const name of names) {
        try {
          replaceWithCopy(directory, name);
        } catch (error) {
          tidy();
          if (hasCode(error, ...DENIED)) refused.push(childPath(path, name));
          else if (!hasCode(error, ...REPLACED)) throw error;
        }
        if (isDue()) await rest();
      }
    }).catch((error: unknown) => {
      if (!hasCode(error, ...DENIED)) throw error;
      refused.push(path);
    });
    reporter?.progress('unsharing hard links', ++done, shared.size);
  }
  return refused;
}
