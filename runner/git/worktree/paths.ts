// Paths as git lists them, held as bytes so that a name which is not UTF-8 comes to no harm.
import { execFile } from 'node:child_process';
import { lstatSync, type Stats } from 'node:fs';
import { promisify } from 'node:util';
import { ignoring } from '../../common/debug.js';
import { messageOf, SandboxError } from '../../common/errors.js';
import { unlessMissing } from '../../common/files.js';
import { printable } from '../../common/text.js';
import { toRaw, toSystem, type RawPath } from '../../snapshot/names.js';
import type { CommandOptions, HostRepository } from '../host/repository.js';
import { fieldsOf } from '../host/run.js';

export const GITLINK_MODE = '160000';

/** The records of a git that is run with `-z`. */
export async function rawFields(
  repository: HostRepository,
  args: readonly string[],
  options?: CommandOptions,
): Promise<string[]> {
  return fieldsOf((await repository.bytes(args, options)).toString('latin1'));
}

export function rawInput(records: readonly string[]): Buffer {
  return Buffer.from(records.map((record) => `${record}\0`).join(''), 'latin1');
}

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
