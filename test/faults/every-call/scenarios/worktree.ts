import { inventory } from '../../../snapshot/support.js';
import { runArguments } from '../../support.js';
import { gitState, same, statusOf, worktreePath } from '../checks.js';
import { namesIn } from '../scratch.js';
import type { Scenario } from '../sweep.js';

export const newWorktree: Scenario = {
  name: 'worktree',
  files: {
    '.gitignore': 'node_modules\n.env\n',
    'a.txt': 'a\n',
    'src/b.txt': 'b\n',
    '.env': 'MODE=test\n',
    'node_modules/tool/cli.js': '#!/usr/bin/env node\n',
  },
  async setUp(p) {
    await p.sh('ln -s tool/cli.js node_modules/link');
    // The making of the store is the checkpoint scenario's.
    await p.sandbox(runArguments('bwrap', ':'));
    const committed = inventory(p.project);
    await p.sh('echo staged >a.txt; git add a.txt; echo notes >notes');
    return { committed, files: inventory(p.project), git: await gitState(p), head: await p.sh('git rev-parse HEAD') };
  },
  command: runArguments('bwrap', ':', ['--worktree', 'w']),
  afterFault: (p, { files }) => same("the checkout's files", inventory(p.project), files),
  async expectDone(p, { committed, files, git, head }) {
    const path = worktreePath(p, 'w');
    same("the worktree's files", inventory(path), committed);
    same("the worktree's status", await statusOf(p, path), '');
    same('its HEAD', await p.sh('git symbolic-ref HEAD; git rev-parse HEAD', path), `refs/heads/sandbox/w\n${head}`);
    same("how many worktrees git's directory has", namesIn(p.path('.git/worktrees')).length, 1);
    same('its lock', await p.sh("git worktree list --porcelain | sed -n '/^locked/p'"), '');
    same("the checkout's files", inventory(p.project), files);
    same("git's state", (await gitState(p)).replace(/.*refs\/heads\/sandbox\/w\n/, ''), git);
  },
};
