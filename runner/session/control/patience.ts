// How long we wait for a live session, and what we say meanwhile.
import { SandboxError } from '../../common/errors.js';
import { isSuspended } from '../../common/processes/owner.js';
import type { Reporter } from '../../common/reporter.js';
import { watchSilence } from '../../common/silence.js';
import { printable } from '../../common/text.js';
import type { SessionRecord } from '../../state/sessions.js';

export const TELL_AFTER_MS = 1500;
/** A busy session still answers a ping between its steps. */
const GIVE_UP_AFTER_MS = 15_000;

/** The session's process is there, and does not answer. */
export class UnansweringSession extends SandboxError {}

export function nameWithPid({ name, owner }: SessionRecord): string {
  return `session ${printable(name)} (pid ${owner.pid})`;
}

/** What is wrong with a session that does not answer, and the way out. */
export function describeSilence(record: SessionRecord): string {
  const { id, owner } = record;
  return isSuspended(record.owner)
    ? `${nameWithPid(record)} is suspended. Resume it with \`fg\` in its terminal or \`kill -CONT ${owner.pid}\`, or end it with \`sandbox stop ${id}\`.`
    : `${nameWithPid(record)} does not answer. If it stays so, end it with \`kill -9 ${owner.pid}\`: its snapshots and commits are kept.`;
}

/** Stands in for the ping of a session that cannot be asked yet. */
const noPing = (): Promise<void> => Promise.resolve();

export interface Wait {
  record: SessionRecord;
  /** Completes "waiting for session NAME to …". */
  purpose: string;
  /** Without it, the session cannot be asked, and only a suspension ends the wait. */
  ping?(): Promise<unknown>;
  reporter?: Reporter;
}

/** Waits for `work`, with a word if it takes long. Rejects once waiting cannot help; the caller then hangs up. */
export function waitForSession<T>({ record, purpose, ping = noPing, reporter }: Wait, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    let hasTold = false;
    let wasSuspended = false;
    const stop = watchSilence(ping, (silentMs, totalMs) => {
      // Twice in a row, since `sandbox stop` may just have woken it.
      const suspended = isSuspended(record.owner);
      if ((suspended && wasSuspended) || silentMs >= GIVE_UP_AFTER_MS) {
        stop();
        return reject(new UnansweringSession(describeSilence(record)));
      }
      wasSuspended = suspended;
      if (hasTold || suspended || totalMs < TELL_AFTER_MS) return;
      hasTold = true;
      reporter?.notice(`waiting for ${nameWithPid(record)} to ${purpose}`);
    });
    work.finally(stop).then(resolve, reject);
  });
}

/** For a wait that has no limit: says so each time that the session falls silent. Returns how to stop. */
export function reportSilence({ record, ping = noPing, reporter }: Omit<Wait, 'purpose'>): () => void {
  let wasSilent = false;
  return watchSilence(ping, (silentMs) => {
    const isSilent = silentMs >= TELL_AFTER_MS || isSuspended(record.owner);
    if (isSilent && !wasSilent) reporter?.notice(`still waiting: ${describeSilence(record)}`);
    wasSilent = isSilent;
  });
}
