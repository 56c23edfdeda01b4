// A file is written under a name that tells whose it is, so that what a killed process left can be told from git's own.
import { randomUUID } from 'node:crypto';
import { isMarkAlive, markOfThisProcess } from '../../common/processes/owner.js';

/** Git passes over any name that ends in `.lock`. */
export function draftName(): string {
  return `sandbox-${randomUUID()}.${markOfThisProcess()}.lock`;
}

export function isAbandoned(draft: string): boolean {
  const mark = /^sandbox-[\w-]+\.(\d+\.\w*)\.lock$/.exec(draft)?.[1];
  return mark !== undefined && !isMarkAlive(mark);
}
