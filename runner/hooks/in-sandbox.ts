import { existsSync } from 'node:fs';
import { ancestors } from '../common/processes/ancestors.js';

const SUPERVISOR = '/.sandbox/dist/sandbox.cjs';

/**
 * Whether the gate already judges what our agent runs: the supervisor is PID 1, and we descend from it. Both facts
 * come from the kernel, so no project file or variable can fake them. A process that `docker exec` started is not
 * gated. It does not descend from PID 1 either, so its hook still judges.
 */
export function inSandbox(): boolean {
  const first = existsSync(SUPERVISOR) ? ancestors().at(-1) : undefined;
  return first?.pid === 1 && first.argv[first.argv.indexOf(SUPERVISOR) + 1] === 'supervise';
}
