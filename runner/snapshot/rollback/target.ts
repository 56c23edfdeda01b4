import { SandboxError } from '../../common/errors.js';
import { printable } from '../../common/text.js';
import type { Checkpoint } from '../checkpoint-log.js';

/** A rollback and its reruns after a kill are one rollback. Returns their checkpoints, and the one that closes them. */
export function attemptsAround(
  log: readonly Checkpoint[],
  attempt: Checkpoint,
): { first: Checkpoint; end?: Checkpoint } {
  const steps = log.filter(({ kind }) => kind === 'rollback' || kind === 'restored');
  let [first, after] = [steps.indexOf(attempt), steps.indexOf(attempt)];
  while (steps[first - 1]?.goal?.id === attempt.goal?.id) first--;
  while (steps[after]?.goal?.id === attempt.goal?.id) after++;
  return { first: steps[first]!, end: steps[after]?.kind === 'restored' ? steps[after] : undefined };
}

export function findCheckpoint(log: readonly Checkpoint[], id: string): Checkpoint {
  const found = log.find((checkpoint) => checkpoint.id === id);
  if (found) return found;
  if (/^[1-9]\d*$/.test(id) && Number(id) < Number(log.at(-1)?.id)) {
    throw new SandboxError(
      `checkpoint ${id} was thinned out, to keep the snapshots within their size limits. \`sandbox checkpoint --list\` shows those that remain.`,
    );
  }
  throw new SandboxError(
    `this session has no checkpoint "${printable(id)}". \`sandbox checkpoint --list\` shows them.`,
  );
}

/** The project as it was before the latest rollback. */
export function undoTarget(log: readonly Checkpoint[]): Checkpoint {
  const latest = log.findLast(({ kind }) => kind === 'rollback');
  if (!latest?.goal) throw new SandboxError('this session has not been rolled back, so there is nothing to undo.');
  const { first, end } = attemptsAround(log, latest);
  // An undo that was cut short is finished, not undone.
  return latest.goal.undo && !end ? findCheckpoint(log, latest.goal.id) : first;
}

/** The project as it was before the latest rollback, if that one was cut short. */
export function interruptedAttempt(log: readonly Checkpoint[]): Checkpoint | undefined {
  const latest = log.findLast(({ kind }) => kind === 'rollback' || kind === 'restored');
  return latest?.kind === 'rollback' ? attemptsAround(log, latest).first : undefined;
}
