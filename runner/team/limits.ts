// Only Compose can set a limit on `dev`. A session that asks for a lower one does not run without it.
import type { MountReport } from './handshake.js';
import { SandboxError } from '../common/errors.js';
import type { Limits } from '../container/contract.js';

const LIMITS = [
  { limit: 'memoryBytes', what: 'memory', key: 'mem_limit' },
  { limit: 'cpus', what: 'CPUs', key: 'cpus' },
  { limit: 'processes', what: 'processes', key: 'pids_limit' },
] as const;

/** The keys of a Compose service that set these. */
export function composeLimits(wanted: Partial<Limits>): [key: string, amount: number][] {
  return LIMITS.flatMap(({ limit, key }) => (wanted[limit] === undefined ? [] : [[key, wanted[limit]]]));
}

export function checkLimits(wanted: Limits, actual: MountReport['limits']): void {
  const lacking = LIMITS.filter(({ limit }) => (actual[limit] ?? Infinity) > (wanted[limit] ?? Infinity));
  if (lacking.length === 0) return;
  const lines = lacking.map(({ limit, key }) => `\`${key}: ${wanted[limit]}\``).join(' and ');
  throw new SandboxError(
    `the keeper cannot limit ${lacking.map(({ what }) => what).join(' or ')}. Give dev ${lines} in the Compose file or its override and bring it up again, or run without the limit.`,
  );
}
