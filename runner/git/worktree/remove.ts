import { rmSync } from 'node:fs';
import { SandboxError } from '../../common/errors.js';
import { count, listSome } from '../../common/text.js';
import { GitFiles } from '../files/git-files.js';
import { git } from '../host/run.js';
import { listModules } from '../host/locate.js';
import { mergeTrees, readWork, saveSubmoduleCommits, squashRef, withSquashed, type Work } from './work.js';
import {
  headOf,
  inCheckout,
  repositoryOf,
  uncommittedPaths,
  withWorktree,
  withWorktreeList,
  type Worktree,
} from './worktrees.js';

export interface RemoveOptions {
  force?: boolean;
  /** Runs once the removal is decided, before anything goes. */
  beforeRemoving(): Promise<void>;
}

/** Whether the checkout has all that `commit` brings, by a merge, a squash or a cherry-pick. */
async function isMerged(worktree: Worktree, commit: string): Promise<boolean> {
  const { checkout } = worktree;
  const ours = await withSquashed(worktree, await headOf(checkout));
  if (await repositoryOf(checkout).isAncestor(commit, ours)) return true;
  const { tree, conflicts } = await mergeTrees(checkout, ours, commit);
  return conflicts.length === 0 && tree === (await git(['rev-parse', `${ours}^{tree}`], inCheckout(checkout)));
}

/** What would be lost with the worktree, in words. */
async function unmergedWork(worktree: Worktree, work: Work): Promise<string[]> {
  const { checkout, path, name } = worktree;
  const repository = repositoryOf(path);
  const found: string[] = [];
  if (!(await isMerged(worktree, work.head))) {
    found.push(
      count(Number(await git(['rev-list', '--count', `HEAD..${work.head}`], inCheckout(checkout))), 'unmerged commit'),
    );
  }
  const hasSubmodules = listModules(GitFiles.trusted(repository.gitDirectory)).length > 0;
  const dirty = hasSubmodules
    ? await uncommittedPaths(path, { inSubmodules: true })
    : [...work.uncommitted, ...work.repositories];
  if (dirty.length > 0) found.push(`uncommitted changes (${listSome(dirty)})`);
  if ((await repository.refs()).has(repository.stashRef)) found.push('a stash');
  const stranded = await saveSubmoduleCommits(name, repository.gitDirectory, repositoryOf(checkout).gitDirectory);
  if (stranded.length > 0) found.push(`unpushed commits in the submodule ${listSome(stranded)}`);
  return found;
}

/** Removes a worktree and its branch. Returns the refs that keep whatever was not merged. */
export function removeWorktree(worktree: Worktree, { force, beforeRemoving }: RemoveOptions): Promise<string[]> {
  const { checkout, path, name } = worktree;
  if (checkout === path)
    throw new SandboxError(`this is the worktree ${name} itself. Run \`sandbox rm\` in the main checkout.`);
  return withWorktree(worktree, async () => {
    const work = await readWork(worktree);
    const unmerged = await unmergedWork(worktree, work);
    if (unmerged.length > 0 && !force) {
      throw new SandboxError(
        `${name} has ${unmerged.join(' and ')}. Keep the work with \`sandbox merge ${name}\`, or remove it anyway with --force.`,
      );
    }
    await beforeRemoving();

    const repository = repositoryOf(path);
    const refs = await repository.refs();
    const [branch, stash] = [`refs/heads/${worktree.branch}`, repository.stashRef];
    const removed = `refs/sandbox/removed/${name}`;
    if (unmerged.length > 0) await git(['update-ref', '--create-reflog', removed, work.commit], inCheckout(checkout));
    // The worktree may have left its branch, with work on it.
    const tip = refs.get(branch);
    const keepsBranch =
      tip !== undefined && (await repository.head()) !== `ref: ${branch}` && !(await isMerged(worktree, tip));

    await withWorktreeList(worktree, async () => {
      rmSync(path, { recursive: true, force: true });
      await git(['worktree', 'remove', '--force', '--force', path], inCheckout(checkout));
      if (tip && !keepsBranch) await git(['branch', '-q', '-D', worktree.branch], inCheckout(checkout));
      await git(['update-ref', '-d', squashRef(worktree)], inCheckout(checkout));
    });
    return [
      ...(unmerged.length > 0 ? [removed] : []),
      ...(keepsBranch ? [branch] : []),
      ...(refs.has(stash) ? [stash] : []),
    ];
  });
}
