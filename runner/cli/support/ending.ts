import { setTimeout as sleep } from 'node:timers/promises';
import { EXIT_FAILURE } from '../../common/errors.js';
import { readText } from '../../common/files.js';
import { printable } from '../../common/text.js';
import { isLive, NOTICES_FILE, readSession, sessionPath, type SessionRecord } from '../../state/sessions.js';
import { isAlive } from '../../common/owner.js';
import { pingSession } from '../../session/control/client.js';
import { reportSilence } from '../../session/control/patience.js';
import { say, stderrReporter } from './output.js';

const POLL_MS = 25;
/** A session's summary is written just after its record. */
const SUMMARY_MS = 500;

/** Waits for a session to end, passes on what it had to say, and returns its command's status. */
export async function awaitEnding(session: SessionRecord): Promise<number> {
  let record = session;
  const stopReporting = reportSilence({ record, ping: () => pingSession(session.id), reporter: stderrReporter() });
  try {
    for (; isLive(record); record = readSession(record.id) ?? { ...record, endedAt: '' }) await sleep(POLL_MS);
  } finally {
    stopReporting();
  }
  const deadline = Date.parse(record.endedAt ?? '') + SUMMARY_MS;
  while (Date.now() < deadline && isAlive(record.owner)) await sleep(POLL_MS / 5);
  readText(sessionPath(record.id, NOTICES_FILE))?.trimEnd().split('\n').forEach(say);
  if (record.endedAt === undefined) say(`session ${printable(record.name)} was killed before it could end`);
  return record.endedAt === undefined ? EXIT_FAILURE : (record.exitCode ?? 0);
}
