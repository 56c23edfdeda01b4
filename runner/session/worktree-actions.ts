// Merging and removing a worktree, with regard to the sessions that run or ran in it.
import { SandboxError } from '../common/errors.js';
import type { Reporter } from '../common/reporter.js';
import { mergeWorktree, type MergeOptions, type MergeResult } from '../git/worktree/merge.js';
import { recoverImports } from '../git/import/recover.js';
import { removeWorktree } from '../git/worktree/remove.js';
import { findWorktree, type Worktree } from '../git/worktree/worktrees.js';
import { isLive, listSessions, type SessionRecord } from '../state/sessions.js';
import { takeCheckpoint } from './history.js';

export interface WorktreeReference {
  checkout: string;
  name: string;
  reporter: Reporter;
}

function sessionsIn({ path }: Worktree): SessionRecord[] {
  return listSessions().filter(({ project }) => project === path);
}

function refuseIfRunning(worktree: Worktree): void {
  const running = sessionsIn(worktree).find(isLive);
  if (!running) return;
  const { id } = running;
  throw new SandboxError(
    `a session still runs in ${worktree.name}. Use \`sandbox wait ${id}\` or \`sandbox stop ${id}\` first.`,
  );
}

export async function merge(
  { checkout, name, reporter }: WorktreeReference,
  options: MergeOptions = {},
): Promise<MergeResult> {
  const worktree = findWorktree(checkout, name);
  await recoverImports(reporter);
  if (!options.dryRun) refuseIfRunning(worktree);
  return mergeWorktree(worktree, options);
}

export interface Removal {
  /** The refs that keep whatever was not merged. */
  kept: string[];
  /** The checkpoint that has the worktree's files as they were, if a session ever ran there. */
  saved?: { session: string; checkpoint: string };
}

export async function remove(
  { checkout, name, reporter }: WorktreeReference,
  { force = false } = {},
): Promise<Removal> {
  const worktree = findWorktree(checkout, name);
  await recoverImports(reporter);
  refuseIfRunning(worktree);
  let saved: Removal['saved'];
  const beforeRemoving = async (): Promise<void> => {
    refuseIfRunning(worktree);
    const [latest] = sessionsIn(worktree);
    if (latest) saved = { session: latest.id, checkpoint: String((await takeCheckpoint(latest, reporter)).id) };
  };
  const kept = await removeWorktree(worktree, { force, beforeRemoving });
  return { kept, saved };
}
