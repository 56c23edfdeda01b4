// Tells what a rollback is meant to take back from what the user has done since.
import type { Checkpoint, Snapshot } from '../checkpoint-log.js';
import { attemptsAround } from './target.js';

/** Something that differs between two snapshots: a path or an item of git's state, and what it has become. */
export interface Edit {
  key: string;
  version: string;
  /** A kill in mid-rollback can leave such a thing: a temporary file, or a directory opened for writing. */
  mayBeLeftover?: boolean;
  /** A rollback may pass through this version on its way to another. */
  mayBeHalfDone?: boolean;
}

export type EditsBetween = (from: Snapshot, to: Snapshot) => Promise<Edit[]>;

export class Authorship {
  private readonly later = new Set<string>();
  /** The keys of what the session, or the rollback that is being undone, changed. */
  readonly changedBySession = new Set<string>();

  /** Whether the user made it so, afterwards. */
  isLater({ key, version }: Edit): boolean {
    return this.later.has(`${key}\0${version}`);
  }

  isSessions(key: string): boolean {
    return this.changedBySession.has(key);
  }

  static async of(
    log: readonly Checkpoint[],
    target: Checkpoint,
    present: Snapshot,
    between: EditsBetween,
  ): Promise<Authorship> {
    const authorship = new Authorship();
    const isUndo = target.kind === 'rollback';
    const end = isUndo ? target : log.slice(log.indexOf(target)).find(({ kind }) => kind === 'exit');
    if (end === undefined) return authorship;
    const later: Edit[] = [];
    const lateKeys = new Set(end.later);
    const lastAlive = log[log.indexOf(end) - 1] ?? end;
    if (lateKeys.size > 0)
      for (const edit of await between(lastAlive, end)) if (lateKeys.has(edit.key)) later.push(edit);
    let from = end;
    // Every change since `end` is the user's, except those that a rollback made.
    const steps = log.slice(log.indexOf(end) + 1).filter(({ kind }) => kind === 'rollback' || kind === 'restored');
    for (const to of [...steps, undefined]) {
      let edits = to?.kind === 'restored' ? [] : await between(from, to ?? present);
      if (from.kind === 'rollback' && edits.length > 0) {
        // That rollback was killed. An edit that leads towards its goal is its work, and any other is the user's.
        const goal = log.find(({ id }) => id === from.goal?.id)!;
        const planned = new Map((await between(from, goal)).map(({ key, version }) => [key, version]));
        const isItsWork = ({ key, version, mayBeLeftover, mayBeHalfDone }: Edit): boolean | undefined =>
          mayBeLeftover || planned.get(key) === version || (planned.has(key) && mayBeHalfDone);
        edits = edits.filter((edit) => !isItsWork(edit));
      }
      for (const edit of edits) later.push(edit);
      from = to ?? from;
    }
    for (const { key, version } of later) authorship.later.add(`${key}\0${version}`);
    if (later.length === 0) return authorship;
    if (isUndo) {
      for (const edit of await between(target, attemptsAround(log, target).end ?? present))
        if (!authorship.isLater(edit)) authorship.changedBySession.add(edit.key);
      return authorship;
    }
    for (const { key } of await between(target, end)) if (!lateKeys.has(key)) authorship.changedBySession.add(key);
    if (lateKeys.size > 0) for (const { key } of await between(target, lastAlive)) authorship.changedBySession.add(key);
    return authorship;
  }
}
