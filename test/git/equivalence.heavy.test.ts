// The same random git commands, in a sandbox and on a plain copy, end in the same repository.
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { gitWorkspace } from './support.js';

const SEED = Number(process.env.SEED ?? 20270104);
const RUNS = Number(process.env.RUNS ?? 8);

const file = fc.constantFrom('a.txt', 'b.txt', 'd/c.txt', 'd/한 글.txt').map((name) => `'${name}'`);
const branch = fc.constantFrom('main', 'one', 'two', 'one/deep');
const word = fc.nat(99);
const on = (arbitrary, ...templates) =>
  fc
    .tuple(fc.constantFrom(...templates), arbitrary, word)
    .map(([template, name, n]) => template.replaceAll('%', name).replaceAll('#', n));

const command = fc.oneof(
  on(file, 'mkdir -p d; echo # >> %; git add -A; git commit -m c#', 'mkdir -p d; echo # > %; git commit -am c#'),
  on(
    file,
    'mkdir -p d; echo # >> %',
    'echo # > %; git add %',
    'git rm -f %',
    'git add -N %',
    'chmod +x %; git add %',
    'git restore --staged %',
  ),
  on(
    branch,
    'git checkout %',
    'git checkout -B %',
    'git checkout --detach %',
    'git branch -D %',
    'git branch -m %',
    'git branch -f % HEAD~',
  ),
  on(
    branch,
    'git merge %',
    'git rebase %',
    'git cherry-pick %',
    'git reset --hard %',
    'git reset --soft %',
    'git tag -fam t# t %',
    'git tag -d t',
  ),
  on(
    word,
    'git stash -um s#',
    'echo # >> a.txt; git stash -m s#',
    'git stash pop',
    'git stash drop stash@{1}',
    'git stash clear',
    'git commit --amend -m a#',
  ),
  on(
    word,
    'git merge --abort',
    'git rebase --abort',
    'git add -A; git rebase --continue',
    'git reset HEAD~',
    'git revert HEAD',
    'git gc --prune=now',
    'git pack-refs --all',
  ),
);
const step = fc.record({
  commands: fc.array(command, { minLength: 1, maxLength: 6 }),
  where: fc.constantFrom('inside', 'inside', 'inside', 'host'),
  syncs: fc.boolean(),
});

// What a session deletes is pinned, for its rollback.
const STATE = `git for-each-ref | sed '/refs.sandbox.keep/d'; cat .git/HEAD; git stash list --format='%H %gs'; git ls-files -s -t; git status | grep -vE 'HEAD detached|Not currently'
  find . -name .git -prune -o -type f -print0 | sort -z | xargs -0r sha1sum; git rev-list --objects --all --quiet`;
const START =
  'git checkout -qb two; echo two > a.txt; git commit -qam two; git checkout -q main; echo main > b.txt; git add .; git commit -qm main';

test.each(
  fc
    .sample(fc.array(step, { minLength: 8, maxLength: 12 }), { seed: SEED, numRuns: RUNS })
    .map((steps, run) => [run, steps]),
)(`run %i of seed ${SEED}`, async (_, steps: any) => {
  const { open, host, home, notices } = gitWorkspace();
  const copy = join(home, 'copy');
  host(`${START}; cp -a . ${copy}`);
  const git = await open();
  const history = [];
  for (const { commands, where, syncs } of steps) {
    const script = `set +e; { ${commands.join('; ')}; } >/dev/null 2>&1; true`;
    history.push(`${where}: ${commands.join('; ')}`);
    host(script, copy);
    // The two sides take turns, so that there is one right answer.
    if (where === 'host') await git.sync();
    await (where === 'host' ? host(script) : git.inside(script));
    if (where === 'host' || syncs) await git.sync();
    if (where === 'host') expect(await git.inside(STATE), history.join('\n')).toBe(host(STATE, copy));
  }
  await git.finish();
  expect(host(STATE), history.join('\n')).toBe(host(STATE, copy));
  expect(notices.filter((notice) => !notice.includes('the session deleted'))).toEqual([]);
});
