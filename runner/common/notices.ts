// For what is found far from any reporter, such as a damaged record or a lock that another process holds.
import type { Reporter } from './reporter.js';

type Listener = Pick<Reporter, 'notice'>;

const said = new Set<string>();
const listeners = new Set<Listener>();

/** Until the function that it returns is called. With no listener, notices go to stderr. */
export function sendNoticesTo(reporter: Listener): () => void {
  listeners.add(reporter);
  return () => void listeners.delete(reporter);
}

/** One line, with foreign text already escaped. A process says each only once. */
export function noticeOnce(message: string): void {
  if (said.has(message)) return;
  said.add(message);
  if (listeners.size === 0) process.stderr.write(`sandbox: ${message}\n`);
  for (const listener of listeners) listener.notice(message);
}
