// What the CLI, the SDK and the dashboard do with a session's checkpoints, whether it is live or has ended.
import { existsSync, readdirSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { SandboxError } from '../../common/errors.js';
import type { Reporter } from '../../common/reporter.js';
import { listSome, printable } from '../../common/text.js';
import { engineHas } from '../../engine/table.js';
import { gitExit, gitFailure } from '../../git/host/run.js';
import { parkLateImport, recoverImports } from '../../git/import/recover.js';
import { describeChanges, type Changes } from '../../snapshot/changes.js';
import { CheckpointLog, type Checkpoint, type Snapshot } from '../../snapshot/checkpoint-log.js';
import { entryAt, type Change } from '../../snapshot/compare.js';
import { bulkDirectory } from '../../snapshot/dependencies.js';
import { closeIfKilled } from '../../snapshot/killed-session.js';
import { isAtOrBelow, toRaw, toText, type RawPath } from '../../common/raw-path.js';
import { hasContent, patchTrees, spawnPatch, type PatchOptions } from '../../snapshot/patch.js';
import { capturePresent } from '../../snapshot/present.js';
import { Recorder } from '../../snapshot/recorder.js';
import { isSelected, type LaterEdits } from '../../snapshot/rollback/choose-files.js';
import { Rollback, type RollbackPlan, type RollbackResult } from '../../snapshot/rollback/rollback.js';
import { findCheckpoint, undoTarget } from '../../snapshot/rollback/target.js';
import { sessionChanges } from '../../snapshot/session-changes.js';
import { withReader, type ObjectReader } from '../../snapshot/store/object-reader.js';
import { hasLeft, recordPlace } from '../../state/place.js';
import { pathInProject } from '../../state/project-path.js';
import { isLive, listSessions, type SessionRecord } from '../../state/sessions.js';
import { callSession, syncIfAnswering, withFrozenSession } from '../control/client.js';
import { guardsLostBy } from '../../workspace/guards.js';
import { findOpenDatabases, refuseOpen } from './open-databases.js';

export type { Changes, Checkpoint, RollbackPlan, RollbackResult };

export interface DiffRequest {
  /** Absolute, or relative to the project. */
  paths?: readonly string[];
  reporter?: Reporter;
}

export interface SessionDiff extends Changes {
  /** Directories of packages, or of git's own files, that the patch leaves out since no path names them. */
  folded: { path: string; files: number }[];
  /** The changes as `git diff` prints them. */
  patch(options?: PatchOptions): AsyncGenerator<Buffer>;
}

export interface RollbackRequest extends DiffRequest {
  /** A checkpoint's id. The default is the session's start. */
  to?: string;
  undo?: boolean;
  later?: LaterEdits;
  /** The plan that the user agreed to. The rollback is refused if more conflicts have come since. */
  agreed?: RollbackPlan;
}

const SILENT: Reporter = { notice() {}, progress() {} };
/** A longer run of partial checkpoints is listed as its last, which has every file that the others have. */
const LONGEST_LISTED_RUN = 20;

/** Oldest first. `folded` counts those before it that are left out, unless `all` is set. */
export function listCheckpoints({ id }: SessionRecord, { all = false } = {}): (Checkpoint & { folded?: number })[] {
  const runs: Checkpoint[][] = [];
  for (const checkpoint of new CheckpointLog(id).read()) {
    if (checkpoint.partial && runs.at(-1)?.[0]?.partial) runs.at(-1)!.push(checkpoint);
    else runs.push([{ ...checkpoint, scope: undefined, later: undefined }]);
  }
  return runs.flatMap((run) => {
    if (all || run.length <= LONGEST_LISTED_RUN) return run;
    return [
      { ...run.at(-1)!, addedBytes: run.reduce((sum, { addedBytes }) => sum + addedBytes, 0), folded: run.length - 1 },
    ];
  });
}

function insideProject(record: SessionRecord, paths: readonly string[] = []): RawPath[] {
  return paths.map((path) => {
    if (path === '') throw new SandboxError('an empty path names nothing. Use . for all of the files.');
    const inside = pathInProject(record, path);
    if (inside !== undefined) return toRaw(inside);
    throw new SandboxError(`${printable(path)} is outside the project, ${printable(record.project)}.`);
  });
}

/** A mistyped path must not pass for one that has not changed. */
async function refuseUnknown(
  reader: ObjectReader,
  paths: readonly RawPath[],
  snapshots: readonly Snapshot[],
): Promise<void> {
  for (const path of paths) {
    const entries = await Promise.all(snapshots.map((snapshot) => entryAt(reader, snapshot, path)));
    if (!entries.some(Boolean))
      throw new SandboxError(`${printable(toText(path))} is in neither the checkpoint nor the project.`);
  }
}

async function withRecorder<T>(
  record: SessionRecord,
  reporter: Reporter | undefined,
  work: (recorder: Recorder, reader: ObjectReader) => Promise<T>,
): Promise<T> {
  refuseStranger(record);
  await recoverImports(reporter ?? SILENT);
  const recorder = new Recorder(record, reporter);
  return recorder.store.locked(() =>
    withReader(recorder.store, async (reader) => {
      if (existsSync(record.project)) await closeIfKilled(recorder, reader);
      return work(recorder, reader);
    }),
  );
}

/** Another directory at the project's path is none of the session's, unless it is an empty one to restore into. */
function refuseStranger({ project }: SessionRecord): void {
  if (!existsSync(project) || !hasLeft(project) || readdirSync(project).length === 0) return;
  throw new SandboxError(
    `${printable(project)} is no longer the directory that the session ran in. Run this where that directory is now.`,
  );
}

function refuseMissing({ project }: SessionRecord): void {
  if (existsSync(project)) return;
  throw new SandboxError(
    `${printable(project)} no longer exists. If it has moved, run this in its new place. To get its files back, create it and run \`sandbox rollback --include-mine\` there.`,
  );
}

export async function takeCheckpoint(record: SessionRecord, reporter?: Reporter): Promise<Checkpoint> {
  if (isLive(record)) return callSession(record.id, 'checkpoint', undefined, reporter);
  refuseMissing(record);
  return withRecorder(record, reporter, async (recorder, reader) => {
    const { snapshot } = await capturePresent(recorder, reader, recorder.start);
    const checkpoint = await recorder.commit(snapshot, 'manual', 'manual');
    await recorder.saveCache();
    return checkpoint;
  });
}

function fold(
  changes: readonly Change[],
  paths: readonly RawPath[],
): { shown: Change[]; folded: SessionDiff['folded'] } {
  const counts = new Map<RawPath, number>();
  const shown = changes.filter(({ path, before, after }) => {
    if (!hasContent(before) && !hasContent(after)) return false;
    const bulk = bulkDirectory(path);
    if (bulk === undefined || bulk === path || paths.some((named) => isAtOrBelow(named, bulk))) return true;
    counts.set(bulk, (counts.get(bulk) ?? 0) + 1);
    return false;
  });
  return { shown, folded: [...counts].map(([path, files]) => ({ path: toText(path), files })) };
}

/** What the session has changed, less what has been rolled back. */
export async function diffSession(record: SessionRecord, request: DiffRequest = {}): Promise<SessionDiff> {
  const paths = insideProject(record, request.paths);
  if (isLive(record)) await syncIfAnswering(record.id, request.reporter);
  return withRecorder(record, request.reporter, async (recorder, reader) => {
    const { start, store } = recorder;
    const { end, files, git } = await sessionChanges(recorder, reader);
    await refuseUnknown(reader, paths, [start, end, ...recorder.log.read().filter(({ kind }) => kind === 'exit')]);
    const changes = files.filter(({ path }) => isSelected(path, paths));
    const { shown, folded } = fold(changes, paths);
    const trees = await patchTrees(shown);
    async function* patch(options: PatchOptions = {}): AsyncGenerator<Buffer> {
      const child = spawnPatch(store, trees, options);
      const exited = gitExit(child);
      yield* child.stdout as Readable;
      const { status, stderr } = await exited;
      if (status !== 0) throw gitFailure(['diff-tree'], store.path, stderr);
    }
    return { ...describeChanges(changes, paths.length > 0 ? [] : git), folded, patch };
  });
}

function withRollback<T>(
  record: SessionRecord,
  request: RollbackRequest,
  work: (rollback: Rollback) => Promise<T> | T,
): Promise<T> {
  const { to, undo = false, later = 'revert-shared' } = request;
  if (undo && to !== undefined) throw new SandboxError('give a checkpoint or undo, not both.');
  const paths = insideProject(record, request.paths);
  refuseMissing(record);
  return withRecorder(record, request.reporter, async (recorder, reader) => {
    const log = recorder.log.read();
    const target = undo ? undoTarget(log) : to === undefined ? recorder.start : findCheckpoint(log, to);
    const rollback = await Rollback.plan(recorder, reader, { target, undo, paths, later });
    await refuseUnknown(reader, paths, [
      target,
      rollback.present.snapshot,
      ...log.filter(({ kind }) => kind === 'exit'),
    ]);
    return work(rollback);
  });
}

function liveSessionsIn(project: string): SessionRecord[] {
  return listSessions().filter((session) => session.project === project && isLive(session));
}

/** What `applyRollback` would do. It changes nothing in the project. */
export async function planRollback(record: SessionRecord, request: RollbackRequest = {}): Promise<RollbackPlan> {
  if (isLive(record)) await callSession(record.id, 'sync', undefined, request.reporter);
  const { plan, databases } = await withRollback(record, request, (rollback) => rollback);
  // With the store unlocked, since a session that is starting answers only once it has had the lock.
  return { ...plan, openDatabases: await findOpenDatabases(record.project, databases, liveSessionsIn(record.project)) };
}

async function refuseToUnguard({ id, name }: SessionRecord, { files }: RollbackPlan): Promise<void> {
  const lost = guardsLostBy(await callSession(id, 'guards'), files);
  if (lost.length === 0) return;
  throw new SandboxError(
    `restoring ${listSome(lost)} would leave it unprotected in ${printable(name)}, which still runs. Nothing was done; run \`sandbox stop ${id}\` first.`,
  );
}

/** Saves the present, restores, and checks the result, with every live session in the project frozen. */
export async function applyRollback(record: SessionRecord, request: RollbackRequest = {}): Promise<RollbackResult> {
  const live = liveSessionsIn(record.project);
  const apply = async (): Promise<RollbackResult> =>
    withRollback(record, request, async (rollback) => {
      for (const session of live) await refuseToUnguard(session, rollback.plan);
      refuseOpen(await findOpenDatabases(record.project, rollback.databases, live));
      const agreed = new Set(request.agreed?.conflicts ?? rollback.plan.conflicts);
      const unseen = rollback.plan.conflicts.filter((name) => !agreed.has(name));
      if (unseen.length > 0)
        throw new SandboxError(`${listSome(unseen)} changed after the preview. Nothing was done; run it again.`);
      if (!request.paths?.length) await parkLateImport(record.id);
      // An empty directory that the project is restored into is the project from then on.
      const canMove = !record.worktree && !engineHas(record.engine, 'fixedProject');
      if (canMove && rollback.plan.files.length > 0) recordPlace(record.project);
      return rollback.apply(request.reporter);
    });
  return live.reduce<typeof apply>(
    (work, { id }) =>
      () =>
        withFrozenSession(id, work, request.reporter),
    apply,
  )();
}
