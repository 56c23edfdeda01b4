// Asks live sessions which questions wait in them.
import { ignoring } from '../../common/debug.js';
import type { SessionRecord } from '../../state/sessions.js';
import type { PendingApproval, WaitingList } from '../api/interface.js';
import { STATUS } from './calls.js';
import { ask, dial } from './dial.js';
import { describeSilence, UnansweringSession } from './patience.js';

/** A session that is suspended, or still takes its snapshot, must not hang a listing. */
const STATUS_PATIENCE_MS = 1000;

/** None for a session that is still starting, or has just ended. */
async function pendingIn(record: SessionRecord): Promise<PendingApproval[]> {
  const link = await dial(record.id);
  if (!link) return [];
  let isLate = false;
  const timer = setTimeout(() => {
    isLate = true;
    link.close();
  }, STATUS_PATIENCE_MS);
  try {
    return (await ask(link, STATUS, undefined)).approvals;
  } catch (error) {
    if (isLate) throw new UnansweringSession(describeSilence(record));
    throw error;
  } finally {
    clearTimeout(timer);
    link.close();
  }
}

export async function waitingIn(records: readonly SessionRecord[]): Promise<WaitingList> {
  const silent: string[] = [];
  const lists = records.map(async (record) => {
    const pending = await pendingIn(record).catch((error: unknown) => {
      if (error instanceof UnansweringSession) silent.push(error.message);
      return ignoring('one session, which may just have ended, must not spoil the list')(error);
    });
    return pending?.map((approval) => ({ ...approval, session: record.id })) ?? [];
  });
  return { waiting: (await Promise.all(lists)).flat(), silent };
}
