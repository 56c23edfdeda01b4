// Merges are worked out among objects alone. The checkout then only fast-forwards, which git does whole or not at all.
import { SandboxError } from '../../common/errors.js';
import { printable } from '../../common/text.js';
import { GitFiles } from '../files/git-files.js';
import { OUR_IDENTITY } from '../host/repository.js';
import { fieldsOf, git, tryGit } from '../host/run.js';
import { isHalfDone, readOperation } from '../files/operation.js';
import { shortName, symbolicTarget } from '../files/refs.js';
import { commitTree, mergeTrees, readWork, saveSubmoduleCommits, squashRef, withSquashed, type Work } from './work.js';
import { headOf, inCheckout, repositoryOf, uncommittedPaths, withWorktreeList, type Worktree } from './worktrees.js';

export interface MergeOptions {
  squash?: boolean;
  dryRun?: boolean;
}

export interface MergeResult {
  name: string;
  /** The checkout's branch. */
  into: string;
  outcome: 'merged' | 'mergeable' | 'up-to-date' | 'conflict' | 'blocked';
  /** The checkout's new HEAD. */
  commit?: string;
  commits: { id: string; subject: string }[];
  /** What changes in the checkout, with git's letter for how. */
  files: { status: string; path: string }[];
  uncommitted: string[];
  /** Untracked repositories in the worktree, which are left there. */
  skipped: string[];
  conflicts: string[];
  /** The checkout's own uncommitted or ignored files that the merge would overwrite. */
  inTheWay: string[];
}

function pairsOf(output: string): [string, string][] {
  const fields = fieldsOf(output);
  return fields.flatMap((field, at): [string, string][] => (at % 2 === 0 ? [[field, fields[at + 1] ?? '']] : []));
}

function refuseHalfDone(checkout: string): void {
  if (!isHalfDone(readOperation(GitFiles.trusted(repositoryOf(checkout).gitDirectory)))) return;
  throw new SandboxError(`a merge or rebase is half-done in ${printable(checkout)}. Finish or abort it there first.`);
}

async function pathsInTheWay(checkout: string, files: MergeResult['files']): Promise<string[]> {
  const dirty = new Set(await uncommittedPaths(checkout));
  const tree = GitFiles.untrusted(checkout);
  const isTaken = (path: string): boolean => tree.stat(path)?.isDirectory() === false;
  return files
    .filter(({ status, path }) => dirty.has(path) || (status === 'A' && isTaken(path)))
    .map(({ path }) => path);
}

async function plan(worktree: Worktree, head: string, work: Work): Promise<{ result: MergeResult; tree: string }> {
  const { checkout, name } = worktree;
  const ours = await withSquashed(worktree, head);
  const { tree, conflicts } = await mergeTrees(checkout, ours, work.commit);
  const [log, changes, branch] = await Promise.all([
    git(['log', '-z', '--reverse', '--format=%H%x00%s', `${ours}..${work.head}`, '--'], inCheckout(checkout)),
    git(['diff-tree', '-r', '-z', '--name-status', head, tree], inCheckout(checkout)),
    repositoryOf(checkout).head(),
  ]);
  const commits = pairsOf(log).map(([id, subject]) => ({ id, subject }));
  const files = pairsOf(changes).map(([status, path]) => ({ status, path }));
  const inTheWay = await pathsInTheWay(checkout, files);
  const isEmpty = commits.length + files.length === 0;
  const outcome =
    conflicts.length > 0 ? 'conflict' : inTheWay.length > 0 ? 'blocked' : isEmpty ? 'up-to-date' : 'mergeable';
  const into = shortName(symbolicTarget(branch) ?? head);
  const [uncommitted, skipped] = [work.uncommitted, [...work.repositories, ...work.secrets]];
  return { tree, result: { name, into, outcome, commits, files, uncommitted, skipped, conflicts, inTheWay } };
}

function squashMessage({ name, commits, uncommitted }: MergeResult): string {
  const subjects = [...commits.map(({ subject }) => subject), ...(uncommitted.length > 0 ? ['Uncommitted work'] : [])];
  return commits.length === 1 && subjects.length === 1
    ? subjects.join()
    : `Work from ${name}\n\n${subjects.map((subject) => `* ${subject}`).join('\n')}`;
}

async function mergeAlone(worktree: Worktree, { squash, dryRun }: MergeOptions): Promise<MergeResult> {
  const { checkout, path, name } = worktree;
  if (checkout === path)
    throw new SandboxError(
      `this is the worktree ${name} itself. Run \`sandbox merge\` in the checkout that should get its work.`,
    );
  for (const directory of [checkout, path]) refuseHalfDone(directory);
  const [head, work] = await Promise.all([headOf(checkout), readWork(worktree)]);
  const { result, tree } = await plan(worktree, head, work);
  if (squash && result.files.length === 0 && result.outcome === 'mergeable') result.outcome = 'up-to-date';
  if (dryRun || result.outcome !== 'mergeable') return result;

  const signs =
    String((await tryGit(['config', '--type=bool', 'commit.gpgsign'], inCheckout(checkout))).stdout) === 'true\n';
  const commit = (files: string, parents: string[], message: string): Promise<string> =>
    commitTree(checkout, files, parents, message, {}, signs ? ['-S'] : []);
  const source = work.commit === work.head ? work.head : await commit(work.tree, [work.head], `Work from ${name}`);
  const merged = squash
    ? await commit(tree, [head], squashMessage(result))
    : (await repositoryOf(checkout).isAncestor(head, source))
      ? source
      : await commit(tree, [head, source], `Merge branch '${worktree.branch}'`);
  await saveSubmoduleCommits(name, repositoryOf(path).gitDirectory, repositoryOf(checkout).gitDirectory);
  const forward = [
    'merge',
    '-q',
    '--ff-only',
    '--no-autostash',
    '--no-overwrite-ignore',
    '--no-verify-signatures',
    '--no-squash',
    merged,
  ];
  await git(forward, inCheckout(checkout, { env: { GIT_REFLOG_ACTION: `sandbox merge ${name}` } }));

  // What was uncommitted is now a commit of the worktree too, so that it is not merged twice.
  if (source !== work.head) await git(['reset', '-q', '--mixed', source, '--'], inCheckout(path));
  if (squash)
    await git(
      ['update-ref', squashRef(worktree), await commitTree(checkout, tree, [merged, source], 'Squashed', OUR_IDENTITY)],
      inCheckout(checkout),
    );
  return { ...result, outcome: 'merged', commit: merged };
}

/** Brings a worktree's commits and uncommitted files into the checkout. Unless it is `merged`, nothing has changed. */
export function mergeWorktree(worktree: Worktree, options: MergeOptions): Promise<MergeResult> {
  return withWorktreeList(worktree, () => mergeAlone(worktree, options));
}
