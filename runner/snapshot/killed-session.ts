// A session that was killed has no last checkpoint, so the project as it is first found stands for that.
import { lstatSync } from 'node:fs';
import { ignoring } from '../common/debug.js';
import { isLive } from '../state/sessions.js';
import { compare } from './compare.js';
import { ancestorsOf, toRaw, toSystem, type RawPath } from '../common/raw-path.js';
import { capturePresent } from './present.js';
import type { Recorder } from './recorder.js';
import type { ObjectReader } from './store/object-reader.js';

/** When the path last changed; for one that is gone, when its directory did. */
function changedAt(project: string, path: RawPath): number {
  for (const candidate of [path, ...ancestorsOf(path), '']) {
    try {
      return lstatSync(toSystem(`${toRaw(project)}/${candidate}`)).ctimeMs;
    } catch (error) {
      ignoring('the directory above it is tried next')(error);
    }
  }
  return 0;
}

export async function closeIfKilled(recorder: Recorder, reader: ObjectReader): Promise<void> {
  const { record, log, start } = recorder;
  if (isLive(record) || log.read().some(({ kind }) => kind === 'exit')) return;
  // The timer touches the log at each tick, so two ticks after the last touch the session was surely dead.
  const deadBy = record.endedAt
    ? Date.parse(record.endedAt)
    : log.touchedAt() + 2000 * (start.scope?.timerSeconds ?? Infinity);
  const { snapshot } = await capturePresent(recorder, reader, start);
  const changes = await compare(reader, log.read().at(-1)!, snapshot);
  const later = changes.map(({ path }) => path).filter((path) => changedAt(record.project, path) > deadBy);
  await recorder.commit(snapshot, 'exit', 'as found after the session was killed', { later });
}
