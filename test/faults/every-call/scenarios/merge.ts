import { runArguments } from '../../support.js';
import { filesAt, filesIn, same, statusOf, worktreePath } from '../checks.js';
import type { Scenario } from '../sweep.js';

const KEPT = { 'staged.txt': 'old\n', 'edited.txt': 'old\n' };
const FILES = { ...KEPT, 'a.txt': 'a\n', 'b.txt': 'b\n', 'gone/c.txt': 'c\n', 'd.txt': 'd\n' };
const WORK = `set -e
  echo committed >a.txt; mkdir src; echo added >src/new.txt; git rm -q gone/c.txt; git add -A; git commit -qm work
  echo uncommitted >b.txt; echo untracked >loose.txt; rm d.txt`;
const WORKED = {
  ...KEPT,
  'a.txt': 'committed\n',
  'src/new.txt': 'added\n',
  'b.txt': 'uncommitted\n',
  'loose.txt': 'untracked\n',
};
const MERGED = { ...WORKED, 'mine.txt': 'mine\n' };
const UNSAVED = { 'staged.txt': 'after staging\n', 'edited.txt': 'edited\n', notes: 'notes\n' };

async function setUp(p) {
  await p.sandbox(runArguments('bwrap', WORK, ['--worktree', 'w']));
  await p.sh(`echo mine >mine.txt; git add mine.txt; git commit -qm mine
    echo staged >staged.txt; git add staged.txt; echo after staging >staged.txt
    echo edited >edited.txt; echo notes >notes`);
  const [mine, work] = (await p.sh('git rev-parse main sandbox/w')).split('\n');
  return { mine, work };
}

function afterFault(p) {
  const files = filesIn(p.project);
  same("the user's unsaved files", { ...files, ...UNSAVED }, files);
  same("the worktree's files", filesIn(worktreePath(p, 'w')), WORKED);
}

const merge = (name, flags, { bringsCommits }): Scenario => ({
  name,
  files: FILES,
  setUp,
  command: ['merge', 'w', ...flags],
  afterFault,
  async expectDone(p, { mine, work }) {
    same('the commit', await filesAt(p, 'main'), MERGED);
    same('the files', filesIn(p.project), { ...MERGED, ...UNSAVED });
    same('the status', await statusOf(p), ' M edited.txt\nMM staged.txt\n?? notes');
    same('what is staged, and the parent', await p.sh('git show :staged.txt; git rev-parse main^'), `staged\n${mine}`);
    same(
      'the branches that have the work',
      await p.sh(`git branch --format='%(refname:short)' --contains ${work}`),
      bringsCommits ? 'main\nsandbox/w' : 'sandbox/w',
    );
    same("the worktree's files", filesIn(worktreePath(p, 'w')), WORKED);
  },
});

export const merges = [
  merge('merge', [], { bringsCommits: true }),
  merge('merge-squash', ['--squash'], { bringsCommits: false }),
];
