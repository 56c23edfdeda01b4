import { ensureWorktree } from '../../runner/git/worktree/ensure.js';
import { gitWorkspace } from './support.js';

export function withWorktrees(files?) {
  const space = gitWorkspace(files);
  const make = (name = 'w', include = []) =>
    ensureWorktree({ checkout: space.project, name, include, reporter: space.reporter });
  /** A session in the worktree `w`. */
  const work = async (script) => space.session(script, { project: (await make()).path });
  return { ...space, make, work };
}
