import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { SandboxError } from '../../common/errors.js';
import { gitExit, gitFailure, spawnGit } from '../../git/host/run.js';
import type { Store } from './store.js';

interface Request {
  oid: string;
  write(part: Buffer): void;
  resolve(): void;
  reject(error: unknown): void;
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
      (this.child ??= this.start()).stdin.write(`${oid}\n`);
    });
  }

  async read(oid: string): Promise<Buffer> {
    const parts: Buffer[] = [];
    await this.stream(oid, (part) => parts.push(part));
    return Buffer.concat(parts);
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
      ({ stderr }) => this.fail(gitFailure(args, this.store.path, stderr)),
      (error: unknown) => this.fail(error),
    );
    return child;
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
        this.left = Number(this.header.split(' ')[2]) + 1;
        if (Number.isNaN(this.left)) throw new SandboxError(`${this.store.path} is damaged: it lacks ${request.oid}.`);
        [this.header, at] = ['', end + 1];
        continue;
      }
      const taken = Math.min(this.left, data.length - at);
      this.left -= taken;
      request.write(data.subarray(at, at + taken - (this.left === 0 ? 1 : 0)));
      at += taken;
      if (this.left > 0) continue;
      request.resolve();
      if (++this.answered === this.requests.length) [this.requests, this.answered] = [[], 0];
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
