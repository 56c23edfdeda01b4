import { setTimeout as sleep } from 'node:timers/promises';
import { ignoring } from '../../common/debug.js';
import { EXIT_FAILURE } from '../../common/errors.js';
import type { Reporter } from '../../common/reporter.js';
import { printable } from '../../common/text.js';
import { isLive, readSession, type SessionRecord } from '../../state/sessions.js';
import { isAlive } from '../../common/processes/owner.js';
import { STOP } from '../control/calls.js';
import { callSession } from '../control/client.js';
import { pingSession } from '../control/dial.js';
import { nameWithPid, reportSilence, TELL_AFTER_MS, UnansweringSession } from '../control/patience.js';
import { readNotices } from '../detached.js';

const POLL_MS = 25;
/** A session's summary is written just after its record. */
const SUMMARY_MS = 500;

/** Waits for a session to end, passes on what it had to say, and returns its command's status. */
export async function awaitEnding(session: SessionRecord, reporter: Reporter): Promise<number> {
  let record = session;
  const stopReporting = reportSilence({ record, ping: () => pingSession(session.id), reporter });
  try {
    while (isLive(record)) {
      await sleep(POLL_MS);
      // Only a session that has ended loses its record.
      record = readSession(record.id) ?? { ...record, endedAt: '' };
    }
  } finally {
    stopReporting();
  }
  const deadline = Date.parse(record.endedAt ?? '') + SUMMARY_MS;
  while (Date.now() < deadline && isAlive(record.owner)) await sleep(POLL_MS / 5);
  for (const line of readNotices(record.id)) reporter.notice(line);
  if (record.endedAt !== undefined) return record.exitCode ?? 0;
  reporter.notice(`session ${printable(record.name)} was killed before it could end`);
  return EXIT_FAILURE;
}

export async function stopSession(record: SessionRecord, reporter: Reporter): Promise<void> {
  // It may be suspended by Ctrl-Z.
  if (isLive(record)) process.kill(record.owner.pid, 'SIGCONT');
  await callSession(record.id, STOP, undefined, reporter).catch((error: unknown) => {
    if (error instanceof UnansweringSession) throw error;
    ignoring('one that ends meanwhile has done as asked')(error);
  });
  const purpose = 'end its commands and take its last checkpoint';
  const timer = setTimeout(() => reporter.notice(`waiting for ${nameWithPid(record)} to ${purpose}`), TELL_AFTER_MS);
  await awaitEnding(record, reporter).finally(() => clearTimeout(timer));
}
