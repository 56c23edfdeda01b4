import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { ignoring } from '../../common/debug.js';
import { SandboxError } from '../../common/errors.js';
import { removeTree } from '../../common/remove-tree.js';
import type { Reporter } from '../../common/reporter.js';
import { listSome, printable } from '../../common/text.js';
import { populate } from './populate.js';
import { checkoutOfBranch, register, saveRegisteredCommits, unregister } from './registration.js';
import { checkOutHead, cloneSubmodules } from './submodules.js';
import { asidePath, repositoryOf, type Worktree } from './worktrees.js';

/** Removes all of a half-made worktree but its branch. What marks it as half made goes last. */
export async function discardHalfMade(worktree: Worktree): Promise<void> {
  await unregister(worktree);
  if (existsSync(asidePath(worktree, 'unfinished'))) await removeTree(worktree.path);
  rmSync(asidePath(worktree, 'unfinished'), { force: true });
  await removeTree(asidePath(worktree, 'making'));
}

/** Makes the worktree under a hidden name, and gives it the real one when it is whole. */
export async function createWorktree(
  worktree: Worktree,
  include: readonly string[],
  reporter: Reporter,
): Promise<void> {
  const { checkout, path, name } = worktree;
  const repository = repositoryOf(checkout);
  const branch = `refs/heads/${worktree.branch}`;
  const resumes = (await repository.resolve(branch)) !== undefined;
  const start = resumes ? undefined : await repository.resolve('HEAD');
  if (!resumes && !start)
    throw new SandboxError(`${printable(checkout)} has no commit yet, and a worktree starts from one. Commit first.`);
  // Git still lists a worktree whose directory was deleted by hand.
  const stranded = await saveRegisteredCommits(worktree);
  if (stranded.length > 0)
    throw new SandboxError(
      `the files of ${name} are gone, but git still has its ${listSome(stranded)}. Choose another name, or give them up with \`sandbox rm ${name} --force\`.`,
    );
  await unregister(worktree);
  const rival = await checkoutOfBranch(worktree);
  if (rival)
    throw new SandboxError(
      `${worktree.branch} is checked out in ${printable(rival)}. Switch to another branch there, or choose another name.`,
    );

  const draft = asidePath(worktree, 'making');
  const logged = { reason: `sandbox run --worktree ${name}` };
  mkdirSync(draft);
  try {
    if (start) await repository.moveRefs([{ name: branch, to: start }], logged);
    const linked = await register(worktree, draft);
    await checkOutHead(linked, reporter);
    await cloneSubmodules(checkout, linked, path, reporter);
    await populate({ from: repository, to: linked, destination: path, include, reporter });
    renameSync(draft, path);
  } catch (error) {
    await discardHalfMade(worktree)
      .then(() => repository.tryMoveRefs(start ? [{ name: branch, from: start }] : [], logged))
      .catch(ignoring('the next command clears what is left'));
    throw error;
  }
}
