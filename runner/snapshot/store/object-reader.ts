import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import type * as v from 'valibot';
import { SandboxError } from '../../common/errors.js';
import { Damage, parseStored } from '../../common/stored.js';
import { printable } from '../../common/text.js';
import { gitExit, gitFailure, spawnGit } from '../../git/host/run.js';
import type { Store } from './store.js';

interface Request {
  oid: string;
  write(part: Buffer): void;
  resolve(): void;
  reject(error: unknown): void;
}

/** How git ends when it finds an object, and cannot make sense of it. */
const CORRUPT = /corrupt|inflate|unable to (stream|unpack)|failed to (read|unpack)|disappeared/;

/** One object is missing or corrupt. The others can still be read. */
export class DamagedObject extends SandboxError {
  constructor(store: Store, oid: string) {
    super(`the snapshots in ${printable(store.path)} are damaged: the object ${oid} is missing or corrupt.`);
  }
}

/** For `catch`: gives undefined for a damaged object, and throws anything else. */
export function unlessDamaged(error: unknown): undefined {
  if (!(error instanceof DamagedObject)) throw error;
}

/** Reads objects through one `git cat-file`, started on first use. Requests may overlap. */
export class ObjectReader {
  private child: ChildProcessWithoutNullStreams | undefined;
  private requests: Request[] = [];
  private answered = 0;
  private failure: unknown;
  private header = '';
  /** What remains of the current object, with the newline that follows it. */
  private left = 0;

  constructor(private readonly store: Store) {}

  /** Hands the object to `write` in parts, so that a large one takes no memory. */
  stream(oid: string, write: (part: Buffer) => void): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.failure) return reject(this.failure);
      this.requests.push({ oid, write, resolve, reject });
      this.child ??= this.start();
      this.child.stdin.write(`${oid}\n`);
    });
  }

  async read(oid: string): Promise<Buffer> {
    const parts: Buffer[] = [];
    await this.stream(oid, (part) => parts.push(part));
    return Buffer.concat(parts);
  }

  async readJson<T>(oid: string, schema: v.GenericSchema<unknown, T>): Promise<T> {
    const value = parseStored(this.store.path, (await this.read(oid)).toString(), schema);
    if (value instanceof Damage) throw new DamagedObject(this.store, oid);
    return value;
  }

  close(): void {
    this.child?.stdin.end();
  }

  private start(): ChildProcessWithoutNullStreams {
    const args = ['cat-file', '--batch'];
    // By default git maps a whole pack, and all that it reads stays resident.
    const config = { 'core.packedGitWindowSize': '16m', 'core.packedGitLimit': '64m', 'core.bigFileThreshold': '8m' };
    const child = spawnGit(args, { ...this.store.git, config });
    child.stdout.on('data', (data: Buffer) => {
      try {
        if (!this.failure) this.receive(data);
      } catch (error) {
        this.fail(error);
        child.kill();
      }
    });
    gitExit(child).then(
      ({ stderr }) => {
        const diedOfObject = !this.failure && this.requests.length > 0 && CORRUPT.test(stderr);
        if (diedOfObject) this.restartAfterDamage();
        else this.fail(gitFailure(args, this.store.path, stderr));
      },
      (error: unknown) => this.fail(error),
    );
    return child;
  }

  private restartAfterDamage(): void {
    const [damaged, ...others] = this.requests.slice(this.answered);
    this.child = undefined;
    this.requests = [];
    this.answered = 0;
    this.header = '';
    this.left = 0;
    damaged!.reject(new DamagedObject(this.store, damaged!.oid));
    for (const { oid, write, resolve, reject } of others) this.stream(oid, write).then(resolve, reject);
  }

  private nextRequest(): void {
    this.answered++;
    if (this.answered < this.requests.length) return;
    this.requests = [];
    this.answered = 0;
  }

  private fail(error: unknown): void {
    this.failure ??= error;
    for (const request of this.requests.splice(this.answered)) request.reject(this.failure);
  }

  private receive(data: Buffer): void {
    for (let at = 0; at < data.length;) {
      const request = this.requests[this.answered]!;
      if (this.left === 0) {
        const end = data.indexOf('\n', at);
        this.header += data.toString('latin1', at, end < 0 ? data.length : end);
        if (end < 0) return;
        // `OID TYPE SIZE`, or `OID missing`.
        const size = this.header.split(' ')[2];
        this.header = '';
        at = end + 1;
        if (size === undefined) {
          request.reject(new DamagedObject(this.store, request.oid));
          this.nextRequest();
        } else this.left = Number(size) + 1;
        continue;
      }
      const taken = Math.min(this.left, data.length - at);
      this.left -= taken;
      request.write(data.subarray(at, at + taken - (this.left === 0 ? 1 : 0)));
      at += taken;
      if (this.left > 0) continue;
      request.resolve();
      this.nextRequest();
    }
  }
}

export async function withReader<T>(store: Store, work: (reader: ObjectReader) => Promise<T>): Promise<T> {
  const reader = new ObjectReader(store);
  try {
    return await work(reader);
  } finally {
    reader.close();
  }
}
