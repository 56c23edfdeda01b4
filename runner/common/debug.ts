// `SANDBOX_DEBUG=1` writes to stderr what would otherwise leave no trace.
import { writeSync } from 'node:fs';
import { hasCode, messageOf } from './errors.js';
import { printable } from './text.js';

export const isDebugging = Boolean(process.env.SANDBOX_DEBUG) && process.env.SANDBOX_DEBUG !== '0';

const SECRET_NAME = /key|token|secret|passw|credential/i;
/** A shorter value would be found in ordinary words. */
const MIN_SECRET_LENGTH = 6;
const hidden = new Set<string>();

/** Keeps the values of variables that a user sets for a session out of the log, whatever their names. */
export function hideFromDebug(env: Record<string, string> = {}): void {
  if (isDebugging) for (const value of Object.values(env)) hidden.add(value);
}

/** We log no values ourselves, but an error's message can quote anything. */
export function withoutSecrets(line: string): string {
  const named = Object.entries(process.env).flatMap(([name, value = '']) => (SECRET_NAME.test(name) ? value : []));
  return [...hidden, ...named]
    .filter(({ length }) => length >= MIN_SECRET_LENGTH)
    .sort((a, b) => b.length - a.length)
    .reduce((text, secret) => text.replaceAll(secret, '[redacted]'), line)
    .replace(/:\/\/[^\s/]*@/g, '://[redacted]@');
}

let forward: ((line: string) => void) | undefined;

/** For the supervisor, whose stderr nobody reads: its lines go to the host, which hides the secrets in them. */
export function sendDebugTo(sink: typeof forward): void {
  forward = sink;
}

export function debug(line: string): void {
  forward?.(line);
  if (!isDebugging) return;
  try {
    writeSync(2, `sandbox debug: ${printable(withoutSecrets(line))}\n`);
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
