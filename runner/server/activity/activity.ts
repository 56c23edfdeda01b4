import { Worker } from 'node:worker_threads';
import { SandboxError } from '../../common/errors.js';
import { packageFile } from '../../common/package-files.js';
import type { Questions } from './activity.worker.js';

interface Reply {
  id: number;
  result?: unknown;
  error?: string;
}

/** Asks the thread that reads the audit log. It starts at the first question, and again after a failure. */
export class Activity {
  private worker?: Worker;
  private readonly waiting = new Map<number, (reply: Reply) => void>();
  private asked = 0;

  async ask<Name extends keyof Questions>(
    name: Name,
    ...args: Parameters<Questions[Name]>
  ): Promise<Awaited<ReturnType<Questions[Name]>>> {
    const id = this.asked++;
    this.worker ??= this.start();
    this.worker.postMessage({ id, name, args });
    const { result, error } = await new Promise<Reply>((resolve) => this.waiting.set(id, resolve));
    this.waiting.delete(id);
    if (error !== undefined) throw new SandboxError(`the audit log could not be read: ${error}`);
    return result as Awaited<ReturnType<Questions[Name]>>;
  }

  async close(): Promise<void> {
    await this.worker?.terminate();
  }

  private start(): Worker {
    return new Worker(packageFile('dist/activity.worker.cjs'))
      .on('message', (reply: Reply) => this.waiting.get(reply.id)?.(reply))
      .on('error', ({ message }) => {
        this.worker = undefined;
        for (const [id, answer] of this.waiting) answer({ id, error: message });
      });
  }
}
