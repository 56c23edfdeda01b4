// All that waits for a person on this machine: in live sessions, and from hooks whose agents cannot ask.
import type { Reporter } from '../../common/reporter.js';
import { answerHookApproval, listHookApprovals } from '../../hooks/approvals.js';
import { callSession, waitingApprovals, type ApprovalAnswer, type PendingApproval } from '../control/client.js';

export type Waiting = PendingApproval & { session?: string };

/** Oldest first. `onSilent` hears of each session that cannot be asked. */
export async function listWaiting(onSilent?: (problem: Error) => void): Promise<Waiting[]> {
  const waiting = [...(await waitingApprovals(undefined, onSilent)), ...listHookApprovals()];
  return waiting.sort((a, b) => (a.since < b.since ? -1 : 1));
}

/** False when nothing of this id waits. Throws when it may wait in a session that does not answer. */
export async function answerWaiting(id: string, answer: ApprovalAnswer, reporter?: Reporter): Promise<boolean> {
  const silent: Error[] = [];
  const waiting = await waitingApprovals(undefined, (problem) => silent.push(problem));
  const session = waiting.find((approval) => approval.id === id)?.session;
  if (session) return callSession(session, 'answer', { id, answer }, reporter);
  const isAnswered = await answerHookApproval(id, answer);
  if (!isAnswered && silent[0]) throw silent[0];
  return isAnswered;
}
