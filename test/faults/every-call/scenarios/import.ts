import { runArguments } from '../../support.js';
import { filesAt, filesIn, same, statusOf } from '../checks.js';
import { namesIn } from '../scratch.js';
import type { Scenario } from '../sweep.js';

const FILES = { '.gitignore': 'gate\n', 'a.txt': 'a\n', 'b.txt': 'b\n' };
const COMMITTED = { ...FILES, 'a.txt': 'one\n' };

// The host stands still while the gate is empty, so what waits for a checkpoint comes before it.
const WORK = `set -e
  git branch -q -D old
  : >gate
  echo one >a.txt; git commit -qam one; git tag -a -m release v1
  git branch feature $(git commit-tree -p HEAD -m aside HEAD^{tree})
  echo stashed >b.txt; git stash store -m draft $(git stash create)
  echo staged >b.txt; git add b.txt; echo unstaged >b.txt
  git rev-parse main feature v1 stash >/tmp/ids; echo "$(</tmp/ids)" >gate`;

const session = runArguments('bwrap', WORK);
const setUp = (p) => p.sh('git branch old $(git commit-tree -p HEAD -m old HEAD^{tree}); git rev-parse old');

async function expectDone(p, old) {
  const { gate, ...files } = filesIn(p.project);
  same('the files', files, { ...COMMITTED, 'b.txt': 'unstaged\n' });
  const [main, feature, tag, stash] = gate.split('\n');
  same(
    'the refs',
    await p.sh(`git for-each-ref --format='%(refname:short) %(objectname)' refs/heads refs/tags
      git stash list --format='stash %H'; git symbolic-ref HEAD`),
    `feature ${feature}\nmain ${main}\nv1 ${tag}\nstash ${stash}\nrefs/heads/main`,
  );
  same('the commit', await filesAt(p, 'main'), COMMITTED);
  same('the index', [await statusOf(p), await p.sh('git show :b.txt')], ['MM b.txt', 'staged']);
  same('whether a ref keeps the deleted branch', (await p.sh(`git for-each-ref --contains ${old}`)) !== '', true);
}

const shared = {
  files: FILES,
  recover: (p) => p.sandbox(['ls']),
  expectDone,
  expectUsable: async (p) => same('the imports that wait', namesIn(`${p.state}/imports`), []),
};

export const imports: Scenario[] = [
  { ...shared, name: 'import', setUp, command: session, gate: 'gate' },
  {
    ...shared,
    name: 'import-after-kill',
    async setUp(p) {
      const old = await setUp(p);
      const { status } = await p.inject(session, { mode: 'kill', call: 1, gate: 'gate' });
      same('the status of the killed session', status, 137);
      return old;
    },
    command: ['ls'],
    // `ls` has listed, and so may exit 0, if it says that the import has not finished.
    excuse: /still waits|not imported/,
  },
];
