import { lstatSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { unlessMissing } from '../../common/files.js';
import { GitFiles } from '../files/git-files.js';

export interface Repository {
  /** Holds HEAD and the index. */
  gitDirectory: string;
  /** Holds refs, objects and config. It differs from `gitDirectory` in a linked worktree. */
  commonDirectory: string;
}

export interface Located extends Repository {
  /** The git directory as the checkout names it, before symlinks are resolved. */
  namedPath: string;
  hasGitfile: boolean;
}

/** Where a gitfile's text leads, seen from `directory`. */
export function gitfileTarget(directory: string, text: string | undefined): string | undefined {
  const target = /^gitdir: (.+?)[\r\n]*$/s.exec(text ?? '')?.[1];
  return target === undefined ? undefined : resolve(directory, target);
}

/** The repository whose checkout is exactly `directory`, found with no git spawned. */
export function locateRepository(directory: string): Located | undefined {
  const entry = join(directory, '.git');
  const hasGitfile = unlessMissing(() => lstatSync(entry))?.isFile() ?? false;
  const namedPath = hasGitfile ? gitfileTarget(directory, GitFiles.trusted(directory).text('.git')) : entry;
  const gitDirectory = namedPath && unlessMissing(() => realpathSync.native(namedPath));
  if (!namedPath || !gitDirectory) return undefined;
  const files = GitFiles.trusted(gitDirectory);
  if (!files.stat('HEAD')) return undefined;
  const common = files.text('commondir')?.trimEnd();
  const commonDirectory = common ? unlessMissing(() => realpathSync(resolve(gitDirectory, common))) : gitDirectory;
  return commonDirectory ? { gitDirectory, commonDirectory, namedPath, hasGitfile } : undefined;
}

export function isLinked({ gitDirectory, commonDirectory }: Repository): boolean {
  return gitDirectory !== commonDirectory;
}

/** The checkout that a linked worktree's git directory says it belongs to. */
export function worktreeOf(files: GitFiles, gitDirectory = files.path): string | undefined {
  const gitfile = files.text('gitdir')?.trimEnd();
  return gitfile ? dirname(resolve(gitDirectory, gitfile)) : undefined;
}

/** The git directories of submodules, relative to `files`. A submodule's name may have slashes. */
export function listModules(files: GitFiles, directory = 'modules'): string[] {
  return files
    .directories(directory)
    .flatMap((path) => (files.stat(`${path}/HEAD`)?.isFile() ? [path] : listModules(files, path)));
}
