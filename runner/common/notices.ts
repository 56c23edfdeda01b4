// For what is found far from any reporter, such as a damaged record or a lock that another process holds.
import type { Reporter } from './reporter.js';

type Listener = Pick<Reporter, 'notice'>;

const said = new Set<string>();
let listener: Listener = { notice: (message) => void process.stderr.write(`sandbox: ${message}\n`) };

/** Until this is called, notices go to stderr. */
export function sendNoticesTo(reporter: Listener): void {
  listener = reporter;
}

/** One line, with foreign text already escaped. A process says each only once. */
export function noticeOnce(message: string): void {
  if (said.has(message)) return;
  said.add(message);
  listener.notice(message);
}
