import { ignoring } from '../../common/debug.js';
import { messageOf, SandboxError } from '../../common/errors.js';
import type { Reporter } from '../../common/reporter.js';
import { listSome, printable } from '../../common/text.js';
import { listFiles, type Changes } from '../changes.js';
import type { Checkpoint, Snapshot } from '../checkpoint-log.js';
import { compare, type Change } from '../compare.js';
import {
  findChangedDatabases,
  isTornIn,
  type ChangedDatabase,
  type Databases,
  type Obstacle,
} from '../databases/changed.js';
import { toText, type RawPath } from '../../common/raw-path.js';
import { capturePresent } from '../present.js';
import type { Recorder } from '../recorder.js';
import { describeItem, type GitChange, type GitComparer } from '../repository/compare-git.js';
import { refuseBusyIndex, restoreGit } from '../repository/restore-git.js';
import { DamagedObject, unlessDamaged, type ObjectReader } from '../store/object-reader.js';
import { chooseFiles, editOf, isSelected, type LaterEdits } from './choose-files.js';
import { chooseGit, gitEditOf, type Commit } from './choose-git.js';
import { disarmRestored } from './disarm-restored.js';
import { Authorship, type EditsBetween } from './later-edits.js';
import { isRestoredUnsaved } from './read-back.js';
import { restoreWithDatabases } from './restore-databases.js';
import { interruptedAttempt } from './target.js';

export interface OpenDatabase {
  path: string;
  kind: string;
  /** `pid` is the host's, where the host can see the process. */
  processes: { pid?: number; command: string; inside?: { session: string; pid: number } }[];
}

export interface RollbackPlan {
  session: string;
  target: Checkpoint;
  /** What goes back, each with what had happened to it. */
  files: Changes['files'];
  git: string[];
  /** Changed by the session, and by the user since. */
  conflicts: string[];
  /** The user's later changes, and other worktrees' branches, which stay. */
  kept: string[];
  /** New, but too large or unreadable to save, and so not deleted. */
  unsaved: string[];
  /** What the target has no copy of. */
  lost: string[];
  /** Databases that cannot go back whole, so that none of their files is touched. */
  leftDatabases: { path: string; kind: string; why: Obstacle }[];
  /** Databases that would go back, and are in use. While there is one, the rollback is refused. */
  openDatabases: OpenDatabase[];
  /** Made since the target. They stay reachable. */
  commits: Commit[];
}

export interface RollbackResult extends RollbackPlan {
  /** The project just before. Undefined when there was nothing to do. */
  saved?: Checkpoint;
  /** The new paths of what had no copy and was in the way. */
  setAside: string[];
}

export interface Goal {
  target: Checkpoint;
  undo: boolean;
  /** None means the whole project, and its git state. */
  paths: readonly RawPath[];
  later: LaterEdits;
}

/** File times lag the clock, on some file systems by seconds. */
const CLOCK_SLACK_MS = 2000;
const MOST_NAMED = 1000;

export function isEmpty({ files, git }: RollbackPlan): boolean {
  return files.length + git.length === 0;
}

/** What the store has lost of `target` is passed over, since a rollback leaves that as it is. */
export function editsBetween(reader: ObjectReader, comparer: GitComparer, target?: Snapshot): EditsBetween {
  const gitChanges = async (from: Snapshot, to: Snapshot): Promise<GitChange[]> => {
    const changes = comparer.compare(from.git, to.git);
    return from === target ? ((await changes.catch(unlessDamaged)) ?? []) : changes;
  };
  return async (from, to) => [
    // A directory that is a cache in one snapshot and saved in the other has not been edited.
    ...(await compare(reader, from, to, { marksDamaged: from === target }))
      .filter(({ before, after }) => !before || !after || ![before.unsaved, after.unsaved].includes('cache'))
      .map(editOf),
    ...(await gitChanges(from, to)).map(gitEditOf),
  ];
}

interface Work {
  files: Change[];
  git: GitChange[];
  databases: Databases;
  /** The first attempt, when this one finishes a rollback that was cut short. */
  interrupted?: Checkpoint;
  /** What cannot go back, because the store has lost its copy. It grows as the files are written. */
  damaged: Set<RawPath>;
}

/** Stands for git's state among the damaged paths. */
const GIT_STATE = '.git';

/** A plan that holds for as long as the store stays locked. */
export class Rollback {
  private constructor(
    readonly plan: RollbackPlan,
    private readonly goal: Goal,
    readonly present: { snapshot: Snapshot; savedAt: number },
    private readonly work: Work,
    private readonly tools: { recorder: Recorder; reader: ObjectReader; comparer: GitComparer },
  ) {}

  static async plan(recorder: Recorder, reader: ObjectReader, goal: Goal): Promise<Rollback> {
    const { target, paths, later } = goal;
    const comparer = recorder.comparer(reader);
    const savedAt = Date.now() + 1;
    let { snapshot, changes } = await capturePresent(recorder, reader, target);
    const authorship = await Authorship.of(
      recorder.log.read(),
      target,
      snapshot,
      editsBetween(reader, comparer, target),
    );
    // A cache that the session made goes too, so it needs a copy first.
    const isSessionsCache = (change: Change): boolean =>
      change.after?.unsaved === 'cache' &&
      isSelected(change.path, paths) &&
      (later === 'revert' || !authorship.isLater(editOf(change)));
    if (changes.some(isSessionsCache))
      ({ snapshot, changes } = await capturePresent(recorder, reader, target, isSessionsCache));

    const { project } = recorder.record;
    const interrupted = interruptedAttempt(recorder.log.read());
    const databases = await findChangedDatabases({ project, reader, target, present: snapshot, interrupted, changes });
    const files = chooseFiles(changes, { authorship, databases, paths, later, isRerun: interrupted !== undefined });
    const damaged = new Set(files.lost.filter(({ isDamaged }) => isDamaged).map(({ path }) => path));
    const planGit = async (from: string): ReturnType<typeof chooseGit> => {
      const states = await Promise.all([comparer.state(from), comparer.state(snapshot.git)]);
      return chooseGit(await comparer.compare(from, snapshot.git), states, authorship, later, comparer);
    };
    let git = await planGit(paths.length > 0 ? snapshot.git : target.git).catch(unlessDamaged);
    if (git === undefined) {
      damaged.add(GIT_STATE);
      git = await planGit(snapshot.git);
    }
    const names = (list: 'conflicts' | 'kept' | 'lost'): string[] => [
      ...listFiles(files[list]).map(({ path }) => path),
      ...git[list].map(describeItem),
    ];
    const plan = {
      session: recorder.record.id,
      target,
      files: listFiles(files.restore),
      git: git.restore.map(describeItem),
      conflicts: names('conflicts'),
      kept: names('kept'),
      unsaved: files.stranded.map(({ path }) => toText(path)),
      lost: names('lost'),
      leftDatabases: files.leftDatabases.map(({ path, kind, obstacle }) => ({
        path: toText(path || '.'),
        kind,
        why: obstacle!,
      })),
      openDatabases: [],
      commits: git.commits,
    };
    const work = { files: files.restore, git: git.restore, databases, interrupted, damaged };
    return new Rollback(plan, goal, { snapshot, savedAt }, work, { recorder, reader, comparer });
  }

  /** Those that it changes. */
  get databases(): ChangedDatabase[] {
    const { files, databases } = this.work;
    return [...new Set(files.flatMap(({ path }) => databases.of(path) ?? []))];
  }

  /** Restores all that it can, and then rejects if the store had lost any of it. */
  async apply(reporter?: Reporter): Promise<RollbackResult> {
    const result = await this.restore(reporter);
    const damaged = [...this.work.damaged].map(toText);
    if (damaged.length === 0) return result;
    const { store, record } = this.tools.recorder;
    const others = result.saved
      ? ` All else is rolled back, and \`sandbox rollback ${record.id} --undo\` takes that back.`
      : '';
    throw new SandboxError(
      `the snapshots in ${printable(store.path)} are damaged, so these cannot be restored: ${listSome(damaged, MOST_NAMED)}.${others} Another checkpoint may have a copy: \`sandbox checkpoint --list\` shows them.`,
    );
  }

  private async restore(reporter?: Reporter): Promise<RollbackResult> {
    const { recorder, reader, comparer } = this.tools;
    const { target, undo } = this.goal;
    const { snapshot, savedAt } = this.present;
    const { files, git, databases, interrupted, damaged } = this.work;
    const { id, project } = recorder.record;
    if (isEmpty(this.plan)) {
      // An attempt was killed with all of its work done. Close it, or later edits would be taken for its work.
      if (interrupted) {
        await recorder.commit(snapshot, 'rollback', interrupted.cause, { goal: interrupted.goal });
        await this.finish(snapshot, reporter);
      }
      return { ...this.plan, setAside: [] };
    }
    this.refuseWritten();
    await refuseBusyIndex(git);
    const goal = { id: target.id, undo };
    const saved = await recorder.commit(snapshot, 'rollback', `before ${this.cause}`, { goal });
    try {
      const options = { project, reader, savedAt, reporter, tag: `${id}-${saved.id}`, isRerun: Boolean(interrupted) };
      const setAside = await restoreWithDatabases(files, databases, {
        ...options,
        onDamaged: (path) => damaged.add(path),
      });
      await restoreGit(git, comparer);
      await this.finish(await this.verify(), reporter);
      return { ...this.plan, saved, setAside: setAside.map(toText) };
    } catch (error) {
      const back = undo ? '' : `, or go back with \`sandbox rollback ${id} --undo\``;
      const isIntact = damaged.size === 0 && !(error instanceof DamagedObject);
      throw new SandboxError(
        `the rollback stopped part of the way: ${messageOf(error).replace(/\.$/, '')}.${isIntact ? ' Nothing is lost.' : ''} Run the same command again to finish it${back}.`,
        { cause: error },
      );
    }
  }

  private get cause(): string {
    return this.goal.undo ? 'undo' : `rollback to ${this.goal.target.id}`;
  }

  /** Catches a writer that no list of processes shows, such as one on another machine, by what it wrote. */
  private refuseWritten(): void {
    const written = this.databases.filter((database) => isTornIn(this.present.snapshot, database));
    if (written.length === 0) return;
    throw new SandboxError(
      `something is writing the database ${listSome(written.map(({ path }) => toText(path || '.')))}. Nothing was done; stop it, and run this again.`,
    );
  }

  private async finish(restored: Snapshot, reporter?: Reporter): Promise<void> {
    const { recorder, reader } = this.tools;
    const { target } = this.goal;
    const { interrupted } = this.work;
    const began = interrupted ? Date.parse(interrupted.time) : this.present.savedAt;
    const disarmed = await disarmRestored(recorder, reader, target, began - CLOCK_SLACK_MS);
    if (disarmed.length > 0) {
      reporter?.notice(`set aside, so that your git does not run what the session wrote: ${listSome(disarmed)}`);
      restored = (await capturePresent(recorder, reader, target)).snapshot;
    }
    await recorder.commit(restored, 'restored', `after ${this.cause}`);
    await recorder.saveCache().catch(ignoring('the stat cache is only a shortcut'));
  }

  /** Reads back all that was written. */
  private async verify(): Promise<Snapshot> {
    const { recorder, reader, comparer } = this.tools;
    const { snapshot, changes } = await capturePresent(recorder, reader, this.goal.target);
    const restored = new Set([...this.work.files.map(editOf), ...this.work.git.map(gitEditOf)].map(({ key }) => key));
    const differing: string[] = [];
    for (const change of changes.filter(({ path }) => restored.has(path) && !this.work.damaged.has(path))) {
      if (!(await isRestoredUnsaved(recorder.record.project, change))) differing.push(toText(change.path));
    }
    const gitChanges = this.work.git.length > 0 ? await comparer.compare(this.goal.target.git, snapshot.git) : [];
    const wrong = [
      ...differing,
      ...gitChanges.filter((change) => restored.has(gitEditOf(change).key)).map(describeItem),
    ];
    if (wrong.length === 0) return snapshot;
    throw new SandboxError(`these still differ, so something may be writing to the project: ${listSome(wrong)}`);
  }
}
