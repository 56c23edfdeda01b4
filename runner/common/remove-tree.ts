import { lstatSync } from 'node:fs';
import { promisify } from 'node:util';
import { ignoring } from './debug.js';
import { messageOf, SandboxError } from './errors.js';
import { printable } from './text.js';

/** Removes a directory of any depth, read-only parts included. */
export async function removeTree(path: string, { isSmall = false } = {}): Promise<void> {
  if (!lstatSync(path, { throwIfNoEntry: false })) return;
  try {
    // Starting `rm` takes longer than removing a few files.
    if (isSmall) return await process.getBuiltinModule('node:fs/promises').rm(path, { recursive: true });
  } catch (error) {
    ignoring('rm can remove more than Node')(error);
  }
  const run = promisify(process.getBuiltinModule('node:child_process').execFile);
  const remove = (): Promise<unknown> => run('/bin/rm', ['-rf', path]);
  await remove()
    .catch(() => run('/bin/chmod', ['-R', 'u+rwX', path]).catch(ignoring('rm says what is left')).then(remove))
    .catch((error) => {
      throw new SandboxError(printable(`could not remove ${path}: ${messageOf(error)}`));
    });
}
