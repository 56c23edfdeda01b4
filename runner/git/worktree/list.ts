import { messageOf } from '../../common/errors.js';
import { readText } from '../../common/files.js';
import { toRaw } from '../../common/raw-path.js';
import { printable } from '../../common/text.js';
import { shortName, symbolicTarget } from '../files/refs.js';
import { HostRepository } from '../host/repository.js';
import { uncommittedPaths } from './status.js';
import { dirtySubmodulesOf } from './submodules.js';
import { adviceFor, asidePath, conditionOf, namesIn, repositoryOf, worktreeNamed } from './worktrees.js';
import type { Condition, Worktree } from './worktrees.js';

export interface WorktreeStatus extends Worktree {
  condition: Condition | 'half-merged';
  /** Unless it is whole: what is wrong, and what to do. */
  advice?: string;
  /** Commits that the checkout's HEAD lacks, and the reverse. */
  ahead: number;
  behind: number;
  /** Changed and untracked paths. */
  uncommitted: number;
}

const NO_CHANGES = { ahead: 0, behind: 0, uncommitted: 0 };

async function statusOf(worktree: Worktree, checkout: HostRepository, base?: string): Promise<WorktreeStatus> {
  const condition = conditionOf(worktree) ?? 'half-removed';
  if (condition !== 'whole') return { ...worktree, ...NO_CHANGES, condition, advice: adviceFor(worktree, condition) };
  const repository = repositoryOf(worktree.path);
  const [changed, submodules, head, tip] = await Promise.all([
    uncommittedPaths(repository),
    dirtySubmodulesOf(repository),
    repository.head(),
    repository.resolve('HEAD'),
  ]);
  // Either side may be on a branch with no commit.
  const counts = tip && base ? await checkout.run(['rev-list', '--left-right', '--count', `${tip}...${base}`]) : '';
  const [ahead = 0, behind = 0] = counts.split('\t').map(Number);
  const branch = shortName(symbolicTarget(head) ?? '(detached)');
  const status = {
    ...worktree,
    condition,
    branch,
    ahead,
    behind,
    uncommitted: new Set([...changed, ...submodules.map(toRaw)]).size,
  };
  const command = readText(asidePath(worktree, 'merging'));
  if (command === undefined) return status;
  return {
    ...status,
    condition: 'half-merged',
    advice: `${worktree.name} is half merged. \`${command}\` finishes that.`,
  };
}

/** The worktrees of this checkout's repository; none when it is no repository. */
export async function listWorktrees(checkout: string): Promise<WorktreeStatus[]> {
  const repository = HostRepository.ofCheckout(checkout);
  if (!repository) return [];
  await repository.clearAbandoned();
  const worktrees = namesIn(checkout).map((name) => worktreeNamed(checkout, name));
  const base = worktrees.length > 0 ? await repository.resolve('HEAD') : undefined;
  return Promise.all(
    worktrees.map((worktree) =>
      statusOf(worktree, repository, base).catch((error): WorktreeStatus => {
        const advice = printable(`${worktree.name} cannot be read: ${messageOf(error)}`);
        return { ...worktree, ...NO_CHANGES, condition: 'broken', advice };
      }),
    ),
  );
}
