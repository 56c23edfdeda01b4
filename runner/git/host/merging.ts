// Merges that are worked out among objects alone.
import { SandboxError } from '../../common/errors.js';
import { printable } from '../../common/text.js';
import { isHalfDone, readOperation } from '../files/operation.js';
import type { HostRepository } from './repository.js';
import { fieldsOf, gitFailure } from './run.js';

export interface MergedTrees {
  tree: string;
  conflicts: string[];
}

export async function mergeTrees(host: HostRepository, ours: string, theirs: string): Promise<MergedTrees> {
  const args = [
    'merge-tree',
    '--write-tree',
    '--name-only',
    '--no-messages',
    '--allow-unrelated-histories',
    '-z',
    ours,
    theirs,
  ];
  const { status, stdout, stderr } = await host.ask(args);
  const [tree, ...conflicts] = fieldsOf(stdout.toString());
  if (tree === undefined) throw gitFailure(args, host.gitDirectory, stderr);
  // Some conflicts, such as a directory that was renamed two ways, name no file.
  return { tree, conflicts: status === 1 && conflicts.length === 0 ? ['a renamed directory'] : conflicts };
}

/** A commit that stays in the user's history, so it has their name, and their signature if they sign. */
export async function commitAsUser(
  host: HostRepository,
  tree: string,
  parents: readonly string[],
  message: string,
): Promise<string> {
  const signs = String((await host.ask(['config', '--type=bool', 'commit.gpgsign'])).stdout) === 'true\n';
  const args = ['commit-tree', ...(signs ? ['-S'] : []), ...parents.flatMap((parent) => ['-p', parent]), tree];
  return host.run(args, { input: `${message}\n` });
}

export function refuseHalfDone({ files, tree, gitDirectory }: HostRepository): void {
  if (!isHalfDone(readOperation(files))) return;
  throw new SandboxError(
    `a merge or rebase is half-done in ${printable(tree ?? gitDirectory)}. Finish or abort it there first.`,
  );
}
