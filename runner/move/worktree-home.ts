import { readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { unlessMissing } from '../common/files.js';
import { stateDirectory } from '../state/home.js';
import { projectKey } from '../state/projects.js';

/** Our worktrees lie in a directory that is named after their repository's path. */
export function worktreeHome(repository: string): string {
  return join(realpathSync(stateDirectory('worktrees')), projectKey(repository));
}

export function worktreeHomeEntries(repository: string): string[] {
  return unlessMissing(() => readdirSync(worktreeHome(repository))) ?? [];
}

/** Hidden entries are locks, and worktrees that are half made or half removed. */
export function worktreeNames(repository: string): string[] {
  return worktreeHomeEntries(repository).filter((name) => !name.startsWith('.'));
}
