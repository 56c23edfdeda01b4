import { existsSync } from 'node:fs';
import { SandboxError } from '../../common/errors.js';
import type { Reporter } from '../../common/reporter.js';
import { adviceFor, asidePath, conditionOf, withWorktree, worktreeNamed, type Worktree } from './worktrees.js';

export interface WorktreeRequest {
  checkout: string;
  name: string;
  /** Ignored paths to bring along, as gitignore patterns, beside the usual ones. */
  include?: readonly string[];
  reporter: Reporter;
}

/** Makes the worktree and its branch, or finds them as an earlier session left them. */
export async function ensureWorktree({
  checkout,
  name,
  include = [],
  reporter,
}: WorktreeRequest): Promise<Worktree & { created: boolean }> {
  const worktree = worktreeNamed(checkout, name);
  return withWorktree(worktree, async () => {
    const condition = conditionOf(worktree);
    if (condition === 'whole') return { ...worktree, created: false };
    if (condition === 'broken') throw new SandboxError(adviceFor(worktree, condition));
    const { createWorktree, discardHalfMade } = await import('./create.js');
    if (condition === 'half-made') await discardHalfMade(worktree);
    if (existsSync(asidePath(worktree, 'removing'))) await (await import('./remove.js')).finishRemoval(worktree);
    await createWorktree(worktree, include, reporter);
    return { ...worktree, created: true };
  });
}
