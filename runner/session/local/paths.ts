// The paths that a user names for a diff or a rollback.
import { SandboxError } from '../../common/errors.js';
import { printable } from '../../common/text.js';
import { type Snapshot } from '../../snapshot/checkpoint-log.js';
import { entryAt } from '../../snapshot/compare.js';
import { toRaw, toText, type RawPath } from '../../common/raw-path.js';
import { type ObjectReader } from '../../snapshot/store/object-reader.js';
import { pathInWorkspace, workspaceOf } from '../../state/workspace.js';
import { type SessionRecord } from '../../state/sessions.js';

export function insideProject(record: SessionRecord, paths: readonly string[] = []): RawPath[] {
  return paths.map((path) => {
    if (path === '') throw new SandboxError('an empty path names nothing. Use . for all of the files.');
    const inside = pathInWorkspace(workspaceOf(record), path);
    if (inside !== undefined) return toRaw(inside);
    throw new SandboxError(`${printable(path)} is outside the project, ${printable(record.project)}.`);
  });
}

/** A mistyped path must not pass for one that has not changed. */
export async function refuseUnknown(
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
