// `SANDBOX_DEBUG=1` writes to stderr what would otherwise leave no trace.
import { writeSync } from 'node:fs';
import { hasCode, messageOf } from './errors.js';
import { printable } from './text.js';

export const isDebugging = Boolean(process.env.SANDBOX_DEBUG) && process.env.SANDBOX_DEBUG !== '0';

export function debug(line: string): void {
  if (!isDebugging) return;
  try {
    writeSync(2, `sandbox debug: ${printable(line)}\n`);
  } catch (error) {
    // The log must not change what happens when nobody reads it.
    if (!hasCode(error, 'EPIPE', 'EAGAIN', 'EBADF', 'EIO', 'ENOSPC')) throw error;
  }
}

/** Call it as a call starts, and what it returns as the call ends. */
export function debugCall(describe: () => string): (outcome: string) => void {
  const started = performance.now();
  return (outcome) => {
    if (isDebugging) debug(`${describe()}: ${outcome} in ${(performance.now() - started).toFixed(1)} ms`);
  };
}

/** A handler for an error that we choose to ignore: `promise.catch(ignoring('it is only a cache'))`. */
export function ignoring(reason: string): (error: unknown) => undefined {
  return (error) => void debug(`ignored, as ${reason}: ${messageOf(error)}`);
}

/** Like `ignoring`, for an operation that throws: undefined when it fails. */
export function attempt<T>(reason: string, operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    return ignoring(reason)(error);
  }
}
