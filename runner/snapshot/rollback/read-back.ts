import { closeSync, fstatSync } from 'node:fs';
import type { Change } from '../compare.js';
import { baseName, parentPath } from '../../common/raw-path.js';
import { isFile } from '../modes.js';
import { hashFile } from '../store/object-writer.js';
import { Directory, inDirectory } from '../walk/directory.js';

/** Whether a restored file is as the target has it. For one that a capture left out for its size. */
export async function isRestoredUnsaved(project: string, { path, before, after }: Change): Promise<boolean> {
  if (after?.unsaved !== 'oversize' || !before || before.unsaved || !isFile(after.mode) || before.mode !== after.mode)
    return false;
  const root = Directory.root(project);
  try {
    const fd = await inDirectory(root, parentPath(path), (directory) => directory.open(baseName(path)));
    return (await hashFile(fd, fstatSync(fd).size).finally(() => closeSync(fd))) === before.oid;
  } finally {
    root.close();
  }
}
