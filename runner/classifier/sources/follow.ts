import type { Call } from '../call.js';
import { readSource } from '../files/disk.js';
import type { Inquiry } from '../inquiry.js';
import { LimitError } from '../limits.js';
import { hole } from '../shell/holes.js';
import { childScope } from '../shell/scope.js';

/** Scripts that call scripts. */
const MAX_FOLLOWED = 16;

/** Runs `work` unless `key` is being followed already, further up. */
export function follow(key: string, inquiry: Inquiry, work: () => string): string {
  if (inquiry.following.includes(key)) return hole('unknown');
  if (inquiry.following.push(key) > MAX_FOLLOWED) throw new LimitError('depth');
  const output = work();
  inquiry.following.pop();
  return output;
}

/** A file as the command will find it, after what the command itself has written. */
export function currentText(path: string, inquiry: Inquiry): string | undefined {
  const written = inquiry.written.get(path);
  return written === undefined ? readSource(path) : inquiry.resolved(written);
}

/** Judges one script or recipe line of a task runner. */
export function runRecipe(source: string, cwd: string, origin: string, call: Call, inquiry: Inquiry): string {
  const scope = childScope(call.scope, {
    cwd,
    origin,
    caller: call,
    args: undefined,
    cwdIfCdFailed: undefined,
    pipeline: undefined,
  });
  return inquiry.shell(source, scope);
}
