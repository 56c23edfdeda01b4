// A virtualenv's scripts name it by its full path, which changes when its worktree moves.
import { join } from 'node:path';
import { hasCode, messageOf } from '../common/errors.js';
import { noticeOnce } from '../common/notices.js';
import { printable } from '../common/text.js';
import { GitFiles } from '../git/files/git-files.js';
import { relocateVirtualenv } from '../git/worktree/populate.js';

const NOT_SEARCHED = ['.git', 'node_modules'];

function relocateBelow(tree: GitFiles, directory: string, from: string, to: string): void {
  try {
    const entries = tree.list(directory);
    if (entries.some(({ name }) => name === 'pyvenv.cfg')) return relocateVirtualenv(tree.at(directory), from, to);
    const searched = entries.filter(({ name }) => !NOT_SEARCHED.includes(name));
    for (const child of tree.directories(directory, searched)) relocateBelow(tree, child, from, to);
  } catch (error) {
    // An unfinished move holds up every command, so it is not left unfinished over a virtualenv.
    if (hasCode(error, 'ENOSPC', 'EDQUOT')) throw error;
    noticeOnce(
      printable(
        `if ${join(to, directory)} holds a virtualenv, make it anew, as it names its old path: ${messageOf(error)}`,
      ),
    );
  }
}

/** For a worktree that was at `from`, and is now at `to`. Safe to repeat. */
export function relocateVirtualenvs(from: string, to: string): void {
  relocateBelow(GitFiles.untrusted(to), '.', from, to);
}
