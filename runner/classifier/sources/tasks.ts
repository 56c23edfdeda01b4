import type { Call } from '../call.js';
import type { Inquiry } from '../inquiry.js';
import type { Invoke } from '../programs/find.js';
import { hasHole } from '../shell/holes.js';
import { runJust } from './justfile.js';
import { runMake } from './makefile.js';
import { runPackageScripts } from './package-scripts.js';

/**
 * Judges the recipes that a task runner would run. At the gate they are not read, as each of their execs is judged
 * anyway. Undefined when the call names no task that we can find.
 */
export function runTasks(call: Call, inquiry: Inquiry, invoke: Invoke): string | undefined {
  const { program, scope } = call;
  if (!inquiry.lists.test('$task-runners')(program)) return undefined;
  if (inquiry.atGate && !scope.remote)
    return /^(g?make|just)$/.test(program) || /^run/.test(call.operands[0] ?? '') ? '' : undefined;
  if (scope.remote || hasHole(scope.cwd)) return undefined;
  if (program === 'just') return runJust(call, inquiry);
  return program.endsWith('make') ? runMake(call, inquiry) : runPackageScripts(call, inquiry, invoke);
}
