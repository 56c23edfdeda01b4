// Version 2 of git's pack index, as gitformat-pack(5) describes it.
import { createHash } from 'node:crypto';
import { isDue, rest } from '../pace.js';

const MAGIC = Buffer.from([0xff, 0x74, 0x4f, 0x63, 0, 0, 0, 2]);
const FANOUT_AT = MAGIC.length;
const NAMES_AT = FANOUT_AT + 256 * 4;

export interface Packed {
  offset: number;
  crc: number;
}

/** A pack's objects, by the first byte of their names. */
export type Buckets = Map<string, Packed>[];

export function firstByte(oid: string): number {
  return Number.parseInt(oid.slice(0, 2), 16);
}

/** Whether the index lists the object whose id lies in `oids`, as 20 bytes from `at`. */
export function indexHas(index: Buffer, oids: Buffer, at = 0): boolean {
  const first = oids[at]!;
  const prefix = oids.readUInt32BE(at);
  const end = index.readUInt32BE(FANOUT_AT + first * 4);
  let low = first === 0 ? 0 : index.readUInt32BE(FANOUT_AT + first * 4 - 4);
  for (let high = end; low < high;) {
    const middle = (low + high) >>> 1;
    if (index.readUInt32BE(NAMES_AT + middle * 20) < prefix) low = middle + 1;
    else high = middle;
  }
  for (; low < end && index.readUInt32BE(NAMES_AT + low * 20) === prefix; low++) {
    let same = 4;
    while (same < 20 && index[NAMES_AT + low * 20 + same] === oids[at + same]) same++;
    if (same === 20) return true;
  }
  return false;
}

export function objectsInIndex(index: Buffer): string[] {
  const length = index.readUInt32BE(NAMES_AT - 4);
  return Array.from({ length }, (_, at) => index.toString('hex', NAMES_AT + at * 20, NAMES_AT + (at + 1) * 20));
}

/** Every offset must be under 2 GB. */
export async function encodeIndex(buckets: Buckets, count: number, packChecksum: Buffer): Promise<Buffer> {
  const [crcsAt, offsetsAt, trailerAt] = [NAMES_AT + count * 20, NAMES_AT + count * 24, NAMES_AT + count * 28];
  const index = Buffer.alloc(trailerAt + 40);
  MAGIC.copy(index);
  let position = 0;
  for (const [first, bucket] of buckets.entries()) {
    for (const oid of [...bucket.keys()].sort()) {
      const { crc, offset } = bucket.get(oid)!;
      index.write(oid, NAMES_AT + position * 20, 'hex');
      index.writeUInt32BE(crc, crcsAt + position * 4);
      index.writeUInt32BE(offset, offsetsAt + position * 4);
      position++;
    }
    index.writeUInt32BE(position, FANOUT_AT + first * 4);
    if (isDue()) await rest();
  }
  packChecksum.copy(index, trailerAt);
  createHash('sha1')
    .update(index.subarray(0, -20))
    .digest()
    .copy(index, trailerAt + 20);
  return index;
}
