// Files of a working tree, by the bytes of their names.
import { execFile } from 'node:child_process';
import { lstatSync, type Stats } from 'node:fs';
import { promisify } from 'node:util';
import { ignoring } from '../../common/debug.js';
import { messageOf, SandboxError } from '../../common/errors.js';
import { unlessMissing } from '../../common/files.js';
import { printable } from '../../common/text.js';
import { toRaw, toSystem, type RawPath } from '../../common/raw-path.js';

export function below(root: string, path: RawPath): string | Buffer {
  return toSystem(`${toRaw(root)}/${path}`);
}

export function statBelow(root: string, path: RawPath): Stats | undefined {
  return unlessMissing(() => lstatSync(below(root, path), { throwIfNoEntry: false }));
}

/** Removes a directory of any depth, read-only parts included. */
export async function removeTree(path: string): Promise<void> {
  if (!lstatSync(path, { throwIfNoEntry: false })) return;
  const run = promisify(execFile);
  const remove = (): Promise<unknown> => run('/bin/rm', ['-rf', path]);
  await remove()
    .catch(() => run('/bin/chmod', ['-R', 'u+rwX', path]).catch(ignoring('rm says what is left')).then(remove))
    .catch((error) => {
      throw new SandboxError(printable(`could not remove ${path}: ${messageOf(error)}`));
    });
}
