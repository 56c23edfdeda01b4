// The second half of a capture: store what the scan left pending, and give each new folder its tree.
import { closeSync, readlinkSync, readSync } from 'node:fs';
import { hasCode } from '../../common/errors.js';
import { isDirectory, isFile, isSymlink } from '../modes.js';
import { isDue, rest } from '../pace.js';
import { CHUNK_BYTES, type ObjectWriter } from '../store/object-writer.js';
import { writeTree, type Entry } from '../store/tree-format.js';
import { DENIED, REPLACED, type Directory } from './directory.js';
import { GONE, MODE, OID_BYTES, OVERSIZE, PENDING, ROW, SAVED, SIZE, STATE, UNREADABLE, UNSAVED } from './folder.js';
import { field, namesOf, weigh, type Folder } from './folder.js';

export interface Saving {
  objects: ObjectWriter;
  /** There is no room for a larger file, so it counts as saved only if the store has its content already. */
  maxNewBytes: number;
  /** Called with the size of each file, or part of one, that has been read. */
  advance(bytes: number): void;
}

/** Every short file is read into this one buffer. */
let small: Buffer | undefined;

/** A failure to read the project becomes the entry's state. A failure to write the store must not. */
function stateAfter(error: unknown): number {
  if (hasCode(error, ...REPLACED)) return GONE;
  if (hasCode(error, ...DENIED)) return UNREADABLE;
  throw error;
}

/** The content, or an open descriptor when it is too long to read at once. */
function read(directory: Directory, name: string, mode: number, size: number): Buffer | number {
  if (isSymlink(mode)) return readlinkSync(directory.at(name), 'buffer');
  const fd = directory.open(name);
  if (size >= CHUNK_BYTES) return fd;
  small ??= Buffer.allocUnsafe(CHUNK_BYTES);
  let length = 0;
  try {
    // A read that ends where the scan said it would needs no second call to find the end.
    for (let got = -1; got !== 0 && length < CHUNK_BYTES && (got < 0 || length !== size); length += got) {
      got = readSync(fd, small, length, CHUNK_BYTES - length, length);
    }
  } finally {
    if (length < CHUNK_BYTES) closeSync(fd);
  }
  return length < CHUNK_BYTES ? small.subarray(0, length) : fd;
}

async function saveEntry(
  directory: Directory,
  name: string,
  folder: Folder,
  index: number,
  saving: Saving,
): Promise<number> {
  const child = folder.children.get(name);
  let source;
  try {
    source = child
      ? directory.enter(name)
      : read(directory, name, field(folder, index, MODE), field(folder, index, SIZE));
  } catch (error) {
    folder.children.delete(name);
    return stateAfter(error);
  }
  let oid;
  const isTooLarge = isFile(field(folder, index, MODE)) && field(folder, index, SIZE) > saving.maxNewBytes;
  if (isTooLarge && (Buffer.isBuffer(source) || typeof source === 'number')) {
    oid = await saving.objects.findCopy(source).finally(() => typeof source === 'number' && closeSync(source));
    if (oid === undefined) return OVERSIZE;
  } else if (Buffer.isBuffer(source)) {
    oid = saving.objects.add('blob', source);
    saving.advance(source.length);
  } else if (typeof source === 'number') {
    oid = await saving.objects.addFile(source, saving.advance).finally(() => closeSync(source));
  } else {
    try {
      source.grant(0o500);
      oid = await save(source, child!, saving);
    } finally {
      source.close();
    }
  }
  if (oid === undefined) return UNREADABLE;
  folder.oids.write(oid, index * OID_BYTES, 'hex');
  return SAVED;
}

/** Returns the folder's tree. */
export async function save(directory: Directory, folder: Folder, saving: Saving): Promise<string> {
  if (folder.tree !== undefined) return folder.tree;
  const entries: Entry[] = [];
  for (const [index, name] of namesOf(folder).entries()) {
    const mode = field(folder, index, MODE);
    const child = isDirectory(mode) ? folder.children.get(name) : undefined;
    let state = field(folder, index, STATE);
    if (state === PENDING || (state === SAVED && child && child.tree === undefined)) {
      state = await saveEntry(directory, name, folder, index, saving);
      folder.rows[index * ROW + STATE] = state;
      if (saving.objects.isFull) await saving.objects.flush();
      if (isDue()) await rest();
    } else if ((index & 255) === 255 && isDue()) await rest();
    if (state === GONE) continue;
    if (state !== SAVED) entries.push({ name, mode, oid: '', unsaved: UNSAVED[state] });
    else
      entries.push({
        name,
        mode,
        oid: child?.tree ?? folder.oids.toString('hex', index * OID_BYTES, (index + 1) * OID_BYTES),
      });
  }
  weigh(folder);
  const { tree, meta } = await writeTree(saving.objects, entries);
  folder.tree = tree;
  folder.meta = meta;
  return tree;
}
