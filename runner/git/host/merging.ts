// Merges and commits that are made among objects alone, with no file of a working tree touched.
import { SandboxError } from '../../common/errors.js';
import { printable } from '../../common/text.js';
import { isHalfDone, readOperation } from '../files/operation.js';
import { OUR_IDENTITY, type HostRepository } from './repository.js';
import { fieldsOf, gitFailure } from './run.js';

export interface MergedTrees {
  tree: string;
  conflicts: string[];
}

export async function mergeTrees(host: HostRepository, ours: string, theirs: string): Promise<MergedTrees> {
  const args = ['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', ours, theirs];
  const { status, stdout, stderr } = await host.ask(args);
  const [tree, ...conflicts] = fieldsOf(stdout.toString());
  // Git reports an object that it could not write, and may then go on as if the file were in conflict.
  if (tree === undefined || /^(error|fatal): /m.test(stderr)) throw gitFailure(args, host.gitDirectory, stderr);
  // Some conflicts, such as a directory that was renamed two ways, name no file.
  return { tree, conflicts: status === 1 && conflicts.length === 0 ? ['a renamed directory'] : conflicts };
}

function commitArguments(tree: string, parents: readonly string[], signs: boolean): string[] {
  return ['commit-tree', signs ? '-S' : '--no-gpg-sign', ...parents.flatMap((parent) => ['-p', parent]), tree];
}

/** A commit that stays in the user's history, so it has their name, and their signature if they sign. */
export async function commitAsUser(
  host: HostRepository,
  tree: string,
  parents: readonly string[],
  message: string,
): Promise<string> {
  const signs = String((await host.ask(['config', '--type=bool', 'commit.gpgsign'])).stdout) === 'true\n';
  return host.run(commitArguments(tree, parents, signs), { input: `${message}\n` });
}

/** A commit that is only a means to keep or merge something. */
export function commitAsSandbox(
  host: HostRepository,
  tree: string,
  parents: readonly string[],
  message: string,
): Promise<string> {
  return host.run(commitArguments(tree, parents, false), { env: OUR_IDENTITY, input: `${message}\n` });
}

export function refuseHalfDone({ files, tree, gitDirectory }: HostRepository): void {
  if (!isHalfDone(readOperation(files))) return;
  throw new SandboxError(
    `a merge or rebase is half-done in ${printable(tree ?? gitDirectory)}. Finish or abort it there first.`,
  );
}
