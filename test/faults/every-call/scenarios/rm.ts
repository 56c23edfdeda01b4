import { existsSync } from 'node:fs';
import { runArguments } from '../../support.js';
import { filesAt, filesIn, gitState, isStored, same, succeeded, worktreePath } from '../checks.js';
import { namesIn } from '../scratch.js';
import type { Scenario } from '../sweep.js';

const FILES = { '.gitignore': '*.local\n', 'a.txt': 'a\n', 'src/b.txt': 'b\n' };
const IGNORED = 'ignored, and written after the session';

const removal = (name, flags, { finishWork, expectWorkKept }): Scenario => ({
  name,
  files: FILES,
  async setUp(p) {
    await p.sandbox(runArguments('bwrap', 'echo work >a.txt; git commit -qam work', ['--worktree', 'w']));
    const path = worktreePath(p, 'w');
    const work = await p.sh(`echo '${IGNORED}' >notes.local; git rev-parse HEAD`, path);
    await finishWork(p, path);
    const git = (await gitState(p)).replace(/.*refs\/heads\/sandbox\/w\n/, '');
    return { path, work, git, files: filesIn(p.project) };
  },
  command: ['rm', 'w', ...flags],
  async recover(p) {
    const result = await p.attempt(this.command);
    // The fault may have come once all was gone, which the checks then show.
    if (!result.stderr.includes('no worktree named w')) succeeded(result);
  },
  async expectDone(p, { path, work, git, files }) {
    same('what is left of the worktree', [existsSync(path), namesIn(p.path('.git/worktrees'))], [false, []]);
    same("git's state", await gitState(p), git);
    same("the checkout's files", filesIn(p.project), files);
    same('whether the ignored file has a copy', await isStored(p, IGNORED), true);
    await expectWorkKept(p, work);
  },
});

export const removals = [
  removal('rm', [], {
    finishWork: (p) => p.sandbox(['merge', 'w']),
    expectWorkKept: (p, work) => p.sh(`git merge-base --is-ancestor ${work} main`),
  }),
  removal('rm-force', ['--force'], {
    finishWork: (p, path) => p.sh('echo uncommitted >src/b.txt; echo untracked >loose.txt', path),
    async expectWorkKept(p, work) {
      const kept = 'refs/sandbox/removed/w';
      await p.sh(`git merge-base --is-ancestor ${work} ${kept}`);
      const files = { ...FILES, 'a.txt': 'work\n', 'src/b.txt': 'uncommitted\n', 'loose.txt': 'untracked\n' };
      same('the work that is kept', await filesAt(p, kept), files);
    },
  }),
];
