// A worktree and its git directory name each other by path, and so do its submodules and theirs.
// `git worktree repair` leaves out the submodules, and needs the repository to be there.
import { lchownSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { hasCode, messageOf } from '../common/errors.js';
import { readText, writeAtomic, statOf } from '../common/files.js';
import { noticeOnce } from '../common/notices.js';
import { printable } from '../common/text.js';
import { quoteConfig } from '../git/files/config.js';
import { GitFiles } from '../git/files/git-files.js';
import { gitfileTarget, listModules, locateRepository } from '../git/host/locate.js';
import { isRoot } from '../host/host.js';

const WORKTREE_SETTING = /^\s*worktree = (.*)$/m;
/** What follows a worktree's own directory in a path into our state. */
const BELOW_WORKTREE = /\/worktrees\/[\w-]*-[0-9a-f]{16}\/[^/]+\/(.+)$/;

/** Writes only over a plain file with no symlink in its path, since a session could have put one there. */
function rewrite(path: string, text: string): void {
  const stats = statOf(path);
  if (!stats?.isFile() || realpathSync(path) !== path) return;
  writeAtomic(path, text, stats.mode & 0o777);
  if (isRoot()) lchownSync(path, stats.uid, stats.gid);
}

function relinkModule(gitDirectory: string, worktree: string): void {
  const config = readText(join(gitDirectory, 'config')) ?? '';
  // Git's quotes and backslashes are taken off the value here, and put on the new one below.
  const before = WORKTREE_SETTING.exec(config)?.[1]?.replace(/\\(.)|"/g, '$1');
  const below = before && BELOW_WORKTREE.exec(resolve(gitDirectory, before))?.[1];
  if (!below) return;
  const tree = join(worktree, below);
  const value = quoteConfig(relative(gitDirectory, tree));
  rewrite(join(tree, '.git'), `gitdir: ${relative(tree, gitDirectory)}\n`);
  rewrite(
    join(gitDirectory, 'config'),
    config.replace(WORKTREE_SETTING, () => `\tworktree = ${value}`),
  );
}

function relinkModules(gitDirectory: string, worktree: string): void {
  for (const path of listModules(GitFiles.trusted(gitDirectory))) {
    relinkModule(join(gitDirectory, path), worktree);
    relinkModules(join(gitDirectory, path), worktree);
  }
}

function relink(worktree: string, project: string): void {
  const gitfile = join(worktree, '.git');
  const before = gitfileTarget(worktree, GitFiles.untrusted(worktree).text('.git'));
  if (before === undefined || basename(dirname(before)) !== 'worktrees') return;
  const common = locateRepository(project)?.commonDirectory ?? join(project, '.git');
  const gitDirectory = join(common, 'worktrees', basename(before));
  rewrite(gitfile, `gitdir: ${gitDirectory}\n`);
  rewrite(join(gitDirectory, 'gitdir'), `${gitfile}\n`);
  relinkModules(gitDirectory, worktree);
}

/** Safe to repeat. Where `project` is a path with nothing at it, the worktree only lets go of its old repository. */
export function relinkWorktree(worktree: string, project: string): void {
  try {
    relink(worktree, project);
  } catch (error) {
    // An unfinished move holds up every command, so a failure that a retry would not mend is only reported.
    if (!hasCode(error, 'EACCES', 'EPERM', 'EROFS', 'EISDIR', 'ELOOP')) throw error;
    noticeOnce(
      printable(
        `${worktree} is not linked to the moved project: ${messageOf(error)}. Run \`git worktree repair\` with that path in the project.`,
      ),
    );
  }
}
