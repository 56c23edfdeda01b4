// Writes a git pack with no compression and no deltas: compact.ts adds both later.
import { createHash } from 'node:crypto';
import { closeSync, fsync, ftruncateSync, openSync, readSync, renameSync, writeSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { crc32 } from 'node:zlib';
import { isDue, rest } from '../pace.js';
import { encodeIndex, firstByte, type Buckets } from './pack-index.js';

export type ObjectType = 'commit' | 'tree' | 'blob';

const TYPE_NUMBERS = { commit: 1, tree: 2, blob: 3 };
const HEADER_BYTES = 12;
const BUFFER_BYTES = 1 << 20;
/** The most that one of deflate's stored blocks holds. */
const BLOCK_BYTES = 0xffff;
const ADLER_MODULUS = 65521;
/** Adler's sums stay within 31 bits for this many bytes. */
const ADLER_RUN = 3800;

function adler32(data: Buffer, checksum: number): number {
  let low = checksum & 0xffff;
  let high = checksum >>> 16;
  for (let at = 0; at < data.length;) {
    const end = Math.min(at + ADLER_RUN, data.length);
    for (; at + 4 <= end; at += 4) {
      const a = (low + data[at]!) | 0;
      const b = (a + data[at + 1]!) | 0;
      const c = (b + data[at + 2]!) | 0;
      low = (c + data[at + 3]!) | 0;
      high = (high + a + b + c + low) | 0;
    }
    for (; at < end; at++) {
      low += data[at]!;
      high += low;
    }
    low %= ADLER_MODULUS;
    high %= ADLER_MODULUS;
  }
  return (high << 16) | low;
}

export class PackWriter {
  count = 0;
  private readonly fd: number;
  private readonly buckets: Buckets = Array.from({ length: 256 }, () => new Map());
  private readonly buffer = Buffer.allocUnsafe(BUFFER_BYTES);
  private used = HEADER_BYTES;
  private written = 0;
  /** The object being written. Its CRC covers the buffer up to `summed`. */
  private object = { offset: 0, left: 0, adler: 1, crc: 0, summed: 0 };

  constructor(private readonly temporary: string) {
    this.fd = openSync(temporary, 'w+', 0o600);
  }

  get length(): number {
    return this.written + this.used;
  }

  has(oid: string): boolean {
    return this.buckets[firstByte(oid)]!.has(oid);
  }

  begin(type: ObjectType, size: number): void {
    this.object = { offset: this.length, left: size, adler: 1, crc: 0, summed: this.used };
    this.makeRoom(32);
    let byte = (TYPE_NUMBERS[type] << 4) | (size % 16);
    for (let more = Math.floor(size / 16); more > 0; more = Math.floor(more / 128)) {
      this.buffer[this.used++] = byte | 0x80;
      byte = more % 128;
    }
    this.buffer[this.used++] = byte;
    this.used = this.buffer.writeUInt16BE(0x7801, this.used);
    if (size === 0) this.blockHeader(0);
  }

  // By hand, since setting up zlib for each small file takes longer than all else that we do with it.
  append(data: Buffer): void {
    this.object.adler = adler32(data, this.object.adler);
    for (let at = 0; at < data.length; at += BLOCK_BYTES) {
      const length = Math.min(BLOCK_BYTES, data.length - at);
      this.makeRoom(length + 16);
      this.blockHeader(length);
      this.used += data.copy(this.buffer, this.used, at, at + length);
    }
  }

  end(oid: string): void {
    this.used = this.buffer.writeInt32BE(this.object.adler, this.used);
    this.sum();
    this.buckets[firstByte(oid)]!.set(oid, { offset: this.object.offset, crc: this.object.crc });
    this.count++;
  }

  /** Takes back the object that was begun. */
  cancel(): void {
    this.written = Math.min(this.written, this.object.offset);
    this.used = this.object.offset - this.written;
  }

  /** Moves the pack into `directory`, and returns its index. */
  async finish(directory: string): Promise<Buffer> {
    this.drain();
    ftruncateSync(this.fd, this.written);
    const header = Buffer.from('PACK\0\0\0\x02\0\0\0\0');
    header.writeUInt32BE(this.count, 8);
    this.writeAt(header, 0);
    const hash = createHash('sha1');
    for (let at = 0, got = 1; got > 0; at += got) {
      got = readSync(this.fd, this.buffer, 0, BUFFER_BYTES, at);
      hash.update(this.buffer.subarray(0, got));
      if (isDue()) await rest();
    }
    const checksum = hash.digest();
    this.writeAt(checksum, this.written);
    const index = await encodeIndex(this.buckets, this.count, checksum);
    const base = `${directory}/pack-${checksum.toString('hex')}`;
    // Later captures leave out whatever an index lists, so a power cut must not keep one and lose its pack.
    await Promise.all([
      promisify(fsync)(this.fd),
      writeFile(`${this.temporary}.idx`, index, { mode: 0o600, flush: true }),
    ]);
    // Git sees a pack once it has an index.
    renameSync(this.temporary, `${base}.pack`);
    renameSync(`${this.temporary}.idx`, `${base}.idx`);
    return index;
  }

  close(): void {
    closeSync(this.fd);
  }

  private blockHeader(length: number): void {
    this.object.left -= length;
    this.buffer[this.used] = this.object.left === 0 ? 1 : 0;
    this.buffer.writeUInt16LE(length, this.used + 1);
    this.used = this.buffer.writeUInt16LE(length ^ 0xffff, this.used + 3);
  }

  private sum(): void {
    const { summed, crc } = this.object;
    if (this.used > summed) this.object.crc = crc32(this.buffer.subarray(summed, this.used), crc);
  }

  private makeRoom(bytes: number): void {
    if (this.used + bytes <= BUFFER_BYTES) return;
    this.sum();
    this.drain();
  }

  private drain(): void {
    this.writeAt(this.buffer.subarray(0, this.used), this.written);
    this.written += this.used;
    this.used = 0;
    this.object.summed = 0;
  }

  private writeAt(data: Buffer, position: number): void {
    for (let at = 0; at < data.length;) at += writeSync(this.fd, data, at, data.length - at, position + at);
  }
}
