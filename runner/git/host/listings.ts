// Git's lists of paths, held as bytes so that a name which is not UTF-8 comes to no harm.
import type { RawPath } from '../../common/raw-path.js';
import type { CommandOptions, HostRepository } from './repository.js';
import { fieldsOf } from './run.js';

export const GITLINK_MODE = '160000';

export interface Version {
  mode: string;
  id: string;
}

export interface TreeChange {
  path: RawPath;
  /** Git's letter. */
  status: string;
  before?: Version;
  after?: Version;
}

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

export async function treeChanges(repository: HostRepository, from: string, to: string): Promise<TreeChange[]> {
  const fields = await rawFields(repository, ['diff-tree', '-r', '-z', '--ignore-submodules=none', from, to]);
  const version = (mode = '', id = ''): Version | undefined => (Number(mode) === 0 ? undefined : { mode, id });
  return fields.flatMap((field, at) => {
    if (at % 2 === 1) return [];
    const [oldMode, newMode, oldId, newId, status = ''] = field.slice(1).split(' ');
    return { path: fields[at + 1]!, status, before: version(oldMode, oldId), after: version(newMode, newId) };
  });
}
