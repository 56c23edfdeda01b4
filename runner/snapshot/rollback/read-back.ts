import { createHash } from 'node:crypto';
import { createReadStream, fstatSync } from 'node:fs';
import type { Change } from '../compare.js';
import { baseName, parentPath } from '../../common/raw-path.js';
import { isFile } from '../modes.js';
import { Directory, inDirectory } from '../walk/directory.js';

/** Whether a restored file is as the target has it. For one that a capture left out, as it does on a full disk. */
export async function isRestoredUnsaved(project: string, { path, before, after }: Change): Promise<boolean> {
  if (after?.unsaved !== 'oversize' || !before || before.unsaved || !isFile(after.mode) || before.mode !== after.mode)
    return false;
  const root = Directory.root(project);
  try {
    const fd = await inDirectory(root, parentPath(path), (directory) => directory.open(baseName(path)));
    const hash = createHash('sha1').update(`blob ${fstatSync(fd).size}\0`);
    for await (const part of createReadStream('', { fd })) hash.update(part);
    return hash.digest('hex') === before.oid;
  } finally {
    root.close();
  }
}
