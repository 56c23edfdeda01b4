// A file is written under a name that tells whose it is, so that what a killed process left can be told from git's own.
import { randomUUID } from 'node:crypto';
import { isAlive, thisProcess, type Owner } from '../../common/owner.js';

let self: Owner | undefined;

/** Git passes over any name that ends in `.lock`. */
export function draftName(): string {
  const { pid, started } = (self ??= thisProcess());
  return `sandbox-${randomUUID()}.${pid}.${Buffer.from(started).toString('hex')}.lock`;
}

export function isAbandoned(draft: string): boolean {
  const [, pid, started = ''] = /^sandbox-[\w-]+\.(\d{1,9})\.(\w*)\.lock$/.exec(draft) ?? [];
  return pid !== undefined && !isAlive({ pid: Number(pid), started: Buffer.from(started, 'hex').toString() });
}
