// Where a session works. It is kept here, below `workspace/`, because git and the snapshots read it too.
import { realpathSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { isWithin, unlessMissing } from '../common/files.js';
import { keyDirectory, projectKey } from './projects.js';
import { checkoutOf, type SessionRecord } from './sessions.js';

export interface Workspace {
  /** The tree that the agent works in, on the host: the checkout, or a worktree of it. */
  hostPath: string;
  /** Where the agent sees that tree. It is the same path, since git's files and the gate's reports hold paths. */
  insidePath: string;
  /** The user's own directory, from which a worktree was made. */
  checkout: string;
  /** Names the state that a checkout shares with its worktrees. */
  key: string;
}

export function workspaceOf(record: Pick<SessionRecord, 'project' | 'worktree'>): Workspace {
  const checkout = checkoutOf(record);
  return { hostPath: record.project, insidePath: record.project, checkout, key: projectKey(checkout) };
}

/** A directory of the state that a checkout shares with its worktrees. */
export function sharedDirectory({ key }: Workspace, name: string): string {
  return keyDirectory(key, name);
}

/** What stands in for the home directory inside. A checkout's worktrees share it, and so their caches. */
export function privateHome(workspace: Workspace): string {
  return sharedDirectory(workspace, 'home');
}

/**
 * A path that the user gave, relative to the workspace; undefined when it lies outside. A path in a worktree's
 * checkout stands for the same one in the worktree. Links are followed on the way to the root, and never within it.
 */
export function pathInWorkspace({ hostPath, checkout }: Workspace, path: string): string | undefined {
  const names = resolve(hostPath, path).split('/');
  for (let depth = 2; depth <= names.length; depth++) {
    const given = names.slice(0, depth).join('/');
    const real = unlessMissing(() => realpathSync(given)) ?? given;
    const root = [hostPath, checkout].find((candidate) => isWithin(real, candidate));
    if (root) return relative(root, join(real, ...names.slice(depth)));
  }
  return undefined;
}
