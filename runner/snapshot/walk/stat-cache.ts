// The last walk, kept between runs. It is only a shortcut: one that is damaged, or of another release, is ignored.
import { readFileSync } from 'node:fs';
import { rename, writeFile } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { unlessMissing } from '../../common/files.js';
import { isDue, rest } from '../pace.js';
import { OID_BYTES, ROW, type Folder } from './folder.js';

const VERSION = 3;
/** The version, and the length of the JSON that precedes the folders. A checksum ends the file. */
const HEAD_BYTES = 8;
const BATCH_BYTES = 1 << 18;

type Described = [name: string, entries: number, nameBytes: number, children: number, ...Facts];
type Facts = [stamp: string, cache: boolean, files: number, bytes: number, tree: string | null, meta?: string | null];

/** Rows are viewed in place, so each part starts at a multiple of 8. */
const padded = (length: number): number => Math.ceil(length / 8) * 8;

function encode(name: string, folder: Folder): Buffer {
  const { names, rows, oids, children, stamp, cache, files, bytes, tree = null, meta = null } = folder;
  const described: Described = [
    name,
    rows.length / ROW,
    names.length,
    children.size,
    stamp,
    cache,
    files,
    bytes,
    tree,
    meta,
  ];
  const json = JSON.stringify(described);
  const rowsAt = padded(4 + json.length);
  const record = Buffer.alloc(rowsAt + padded(rows.byteLength + oids.length + names.length));
  record.writeUInt32LE(record.write(json, 4, 'latin1'));
  record.set(new Uint8Array(rows.buffer, rows.byteOffset, rows.byteLength), rowsAt);
  record.set(oids, rowsAt + rows.byteLength);
  record.write(names, rowsAt + rows.byteLength + oids.length, 'latin1');
  return record;
}

function* records(name: string, folder: Folder): Generator<Buffer> {
  yield encode(name, folder);
  for (const [childName, child] of folder.children) yield* records(childName, child);
}

function* batches(root: Folder, extra: unknown): Generator<Buffer> {
  const json = Buffer.from(JSON.stringify(extra));
  const head = Buffer.alloc(HEAD_BYTES + padded(json.length));
  head.writeUInt32LE(VERSION, 0);
  head.writeUInt32LE(json.copy(head, HEAD_BYTES), 4);
  let [batch, length, checksum] = [[head as Buffer], 0, crc32(head)];
  for (const record of records('', root)) {
    batch.push(record);
    checksum = crc32(record, checksum);
    length += record.length;
    if (length < BATCH_BYTES) continue;
    yield Buffer.concat(batch);
    [batch, length] = [[], 0];
  }
  yield Buffer.concat([...batch, Buffer.from(Uint32Array.of(checksum).buffer)]);
}

export async function writeStatCache(file: string, temporary: string, root: Folder, extra: unknown): Promise<void> {
  await writeFile(temporary, batches(root, extra), { mode: 0o600 });
  await rename(temporary, file);
}

export async function readStatCache<Extra>(file: string): Promise<{ root: Folder; extra: Extra } | undefined> {
  let data = unlessMissing(() => readFileSync(file));
  if (!data || data.length < HEAD_BYTES || data.readUInt32LE(0) !== VERSION) return undefined;
  if (crc32(data.subarray(0, -4)) !== data.readUInt32LE(data.length - 4)) return undefined;
  if (data.byteOffset % 8 !== 0) data = Buffer.from(new Uint8Array(data).buffer);
  const extra = JSON.parse(data.toString('utf8', HEAD_BYTES, HEAD_BYTES + data.readUInt32LE(4))) as Extra;
  const top = new Map<string, Folder>();
  const open = [{ children: top, missing: 1 }];
  for (let at = HEAD_BYTES + padded(data.readUInt32LE(4)); at < data.length - 4;) {
    const jsonEnd = at + 4 + data.readUInt32LE(at);
    const described = JSON.parse(data.toString('latin1', at + 4, jsonEnd)) as Described;
    const [name, entries, nameBytes, missing, stamp, cache, files, bytes, tree, meta] = described;
    const rows = new Float64Array(data.buffer, data.byteOffset + padded(jsonEnd), entries * ROW);
    const oidsAt = padded(jsonEnd) + rows.byteLength;
    const namesAt = oidsAt + entries * OID_BYTES;
    const names = data.toString('latin1', namesAt, namesAt + nameBytes);
    const [oids, children] = [data.subarray(oidsAt, namesAt), new Map<string, Folder>()];
    while (open.at(-1)!.missing === 0) open.pop();
    open.at(-1)!.missing--;
    open.at(-1)!.children.set(name, {
      names,
      rows,
      oids,
      children,
      stamp,
      cache,
      files,
      bytes,
      tree: tree ?? undefined,
      meta: meta ?? undefined,
    });
    open.push({ children, missing });
    at = padded(namesAt + nameBytes);
    if (isDue()) await rest();
  }
  return { root: top.get('')!, extra };
}
