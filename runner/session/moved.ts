// A session whose project is renamed while it runs. Its mounts follow the directory, but its records do not.
import { messageOf } from '../common/errors.js';
import type { Reporter } from '../common/reporter.js';
import { printable } from '../common/text.js';
import { listImporting } from '../git/import/journal.js';
import { recoverImports } from '../git/import/recover.js';
import type { Anchor } from '../move/anchor.js';
import { settleProject } from '../move/settle.js';
import { readSession, type SessionRecord } from '../state/sessions.js';

/** The record as checkpoints need it: its project is wherever the directory is now. */
export function followingRecord(record: SessionRecord, checkout: Anchor): SessionRecord {
  if (record.worktree) return record;
  return {
    ...record,
    get project(): string {
      return checkout.path;
    },
  };
}

/** As the session ends: moves its state to `checkout`, and imports its git work there. Says so if some must wait. */
export async function followMove(
  record: SessionRecord,
  checkout: string,
  reporter: Reporter,
): Promise<string | undefined> {
  await settleProject(checkout, { ending: record.id }).catch((error) => reporter.notice(printable(messageOf(error))));
  Object.assign(record, readSession(record.id));
  await recoverImports(reporter);
  if (!listImporting().includes(record.id)) return undefined;
  const message = `the session's git work is not imported yet. The next sandbox command in ${printable(checkout)} tries again.`;
  reporter.notice(message);
  return message;
}
