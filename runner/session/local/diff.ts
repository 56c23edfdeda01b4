import type { Readable } from 'node:stream';
import { pathKinds } from '../../common/path-kinds.js';
import type { Reporter } from '../../common/reporter.js';
import { gitExit, gitFailure } from '../../git/host/run.js';
import { describeChanges } from '../../snapshot/changes.js';
import { type Change } from '../../snapshot/compare.js';
import { isAtOrBelow, toText, type RawPath } from '../../common/raw-path.js';
import { hasContent, patchTrees, spawnPatch } from '../../snapshot/patch.js';
import { isSelected } from '../../snapshot/rollback/choose-files.js';
import { sessionChanges } from '../../snapshot/session-changes.js';
import { isLive, type SessionRecord } from '../../state/sessions.js';
import type { DiffRequest, DiffSummary, SessionDiff } from '../api/interface.js';
import { syncIfAnswering } from '../control/client.js';
import { insideProject, refuseUnknown } from './paths.js';
import { withRecorder } from './recorder.js';

function fold(
  changes: readonly Change[],
  paths: readonly RawPath[],
): { shown: Change[]; folded: DiffSummary['folded'] } {
  const counts = new Map<RawPath, number>();
  const shown = changes.filter(({ path, before, after }) => {
    if (!hasContent(before) && !hasContent(after)) return false;
    const bulk = pathKinds().dependencyDirectory(path);
    if (bulk === undefined || bulk === path || paths.some((named) => isAtOrBelow(named, bulk))) return true;
    counts.set(bulk, (counts.get(bulk) ?? 0) + 1);
    return false;
  });
  return { shown, folded: [...counts].map(([path, files]) => ({ path: toText(path), files })) };
}

/** What the session has changed, less what has been rolled back. */
export async function diffSession(
  record: SessionRecord,
  request: DiffRequest = {},
  reporter?: Reporter,
): Promise<SessionDiff> {
  const paths = insideProject(record, request.paths);
  if (isLive(record)) await syncIfAnswering(record.id, reporter);
  return withRecorder(record, reporter, async (recorder, reader) => {
    const { start, store } = recorder;
    const { end, files, git } = await sessionChanges(recorder, reader);
    await refuseUnknown(reader, paths, [start, end, ...recorder.log.read().filter(({ kind }) => kind === 'exit')]);
    const changes = files.filter(({ path }) => isSelected(path, paths));
    const { shown, folded } = fold(changes, paths);
    const trees = await patchTrees(shown);
    async function* patch(): AsyncGenerator<Buffer> {
      const child = spawnPatch(store, trees, { stat: request.stat, columns: request.columns });
      const exited = gitExit(child);
      yield* child.stdout as Readable;
      const { status, stderr } = await exited;
      if (status !== 0) throw gitFailure(['diff-tree'], store.path, stderr);
    }
    return { summary: { ...describeChanges(changes, paths.length > 0 ? [] : git), folded }, patch: patch() };
  });
}
