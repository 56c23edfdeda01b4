// Finds the damage to a store that shows without reading its objects.
import { closeSync, fstatSync, mkdirSync, openSync, readdirSync, readSync, renameSync, rmSync } from 'node:fs';
import { ignoring } from '../../common/debug.js';
import { flushToDisk, unlessMissing } from '../../common/files.js';
import { noticeOnce } from '../../common/notices.js';
import { printable } from '../../common/text.js';
import { git } from '../../git/host/run.js';
import { isDirectory } from '../modes.js';
import { isDue, rest } from '../pace.js';
import type { CapturedGit } from '../repository/capture-git.js';
import { field, foldersOf, MODE, OID_BYTES, ROW, SAVED, SIZE, STATE, type Folder } from '../walk/folder.js';
import { indexHas } from './pack-index.js';
import { isOutOfRoom, type Store } from './store.js';

const CHECKSUM_BYTES = 20;

/** The checksum that starts this far from the end of a file. */
function checksumIn(file: string, fromEnd: number): string | undefined {
  const fd = unlessMissing(() => openSync(file, 'r'));
  if (fd === undefined) return undefined;
  try {
    const at = fstatSync(fd).size - fromEnd;
    if (at < 0) return undefined;
    const checksum = Buffer.alloc(CHECKSUM_BYTES);
    readSync(fd, checksum, 0, CHECKSUM_BYTES, at);
    return checksum.toString('hex');
  } finally {
    closeSync(fd);
  }
}

/** A pack ends in its checksum, and its index repeats that just before its own. */
function matchesIndex(base: string): boolean {
  const checksum = checksumIn(`${base}.pack`, CHECKSUM_BYTES);
  return checksum !== undefined && checksum === checksumIn(`${base}.idx`, 2 * CHECKSUM_BYTES);
}

/** Under the store's lock. Gives a whole pack a new index if it needs one, and moves a broken pack out of use. */
export async function mendPacks(store: Store): Promise<void> {
  for (const name of readdirSync(store.file('objects/pack'))) {
    if (!/^pack-\w+\.pack$/.test(name)) continue;
    const base = store.file('objects/pack', name.replace(/\.pack$/, ''));
    if (matchesIndex(base)) continue;
    rmSync(`${base}.idx`, { force: true });
    const index = store.temporary('mended.idx');
    const isWhole = await git(['index-pack', '--no-rev-index', '-o', index, `${base}.pack`], store.git).then(
      () => true,
      (error: unknown) => {
        if (isOutOfRoom(error)) throw error;
        return ignoring('the pack is reported as damaged')(error);
      },
    );
    if (isWhole) {
      flushToDisk(index);
      renameSync(index, `${base}.idx`);
      continue;
    }
    mkdirSync(store.file('damaged'), { recursive: true });
    renameSync(`${base}.pack`, store.file('damaged', name));
    noticeOnce(
      `a damaged part of the snapshots was moved to ${printable(store.file('damaged'))}, which you can delete.`,
    );
  }
}

/** Whether the store still has every object that an earlier capture named. */
export async function hasAllObjects(store: Store, root: Folder, gitState: CapturedGit): Promise<boolean> {
  const indexes = store.packIndexes().sort((a, b) => b.length - a.length);
  const has = (oids: Buffer, at: number, size: number): boolean =>
    indexes.some((index) => indexHas(index, oids, at)) ||
    store.hasLoose(oids.toString('hex', at, at + OID_BYTES), size);
  const hasNamed = (oid: string | undefined): boolean => oid === undefined || has(Buffer.from(oid, 'hex'), 0, 0);
  for (const [folder, , inCache] of foldersOf(root)) {
    if (inCache) continue;
    if (!hasNamed(folder.tree) || !hasNamed(folder.meta)) return false;
    for (let index = 0; index * ROW < folder.rows.length; index++) {
      if (field(folder, index, STATE) !== SAVED || isDirectory(field(folder, index, MODE))) continue;
      if (!has(folder.oids, index * OID_BYTES, field(folder, index, SIZE))) return false;
    }
    if (isDue()) await rest();
  }
  return [gitState.state, gitState.tree, ...Object.values(gitState.indexes)].every(hasNamed);
}
