import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { finishImport } from '../../runner/git/import/finish.js';
import { listJournals } from '../../runner/git/import/journal.js';
import { recoverImports } from '../../runner/git/import/recover.js';
import { writeFiles } from '../support/cli.js';
import { commit, gitWorkspace, repository } from './support.js';

const CONFLICT =
  'git checkout -qb side; echo side > a.txt; git commit -qam side; git checkout -q main; echo main > a.txt; git commit -qam main';
const FINGERPRINT = 'find .git -type f | sort | xargs sha1sum';

describe('what is done inside reaches the host', () => {
  test('commits, branches, tags, notes, the stash, HEAD and the index', async () => {
    const { session, host, notices } = gitWorkspace();
    const state = 'git for-each-ref; git symbolic-ref HEAD; git stash list; git ls-files -s; git status -s';
    const inside =
      await session(`${commit('b')}; git tag -am v1 v1; git checkout -qb work; ${commit('c')}; git notes add -m note
      echo 1 > u; git stash -qu; echo 2 >> a.txt; git stash -qm second; echo staged > s; git add s; echo more >> s; git gc -q; ${state}`);
    expect(host(state)).toBe(inside);
    expect(host('git log -1 --format=%an; git show :s; git fsck --strict --no-dangling')).toBe('Test User\nstaged');
    expect(notices).toEqual([]);
  });

  test('a session that only looks leaves the real directory byte for byte, and no private one', async () => {
    const { session, host, state } = gitWorkspace();
    const before = host(FINGERPRINT);
    await session('touch a.txt; git status; git log; git gc -q');
    expect(host(FINGERPRINT)).toBe(before);
    expect([readdirSync(join(state, 'imports')), readdirSync(join(state, 'sessions/s1'))]).toEqual([[], []]);
  });

  test('a first commit, in a repository that had none', async () => {
    const { session, host } = gitWorkspace({}, { git: false });
    host('git init -q -b main');
    await session(commit('b'));
    expect(host('git log --format=%s; git status -s')).toBe('b');
  });

  test('many objects arrive as one pack', async () => {
    const { session, host } = gitWorkspace();
    await session('for i in $(seq 150); do echo $i > f$i; done; git add .; git commit -qm many');
    expect(host('ls .git/objects/pack/*.pack | wc -l; git fsck --strict; git status -s')).toBe('1');
  });

  test('a deletion waits for a checkpoint or the end, and is named', async () => {
    const { open, host, notices } = gitWorkspace();
    host('git branch old; git branch a; echo x >> a.txt; git stash -q');
    const git = await open();
    git.watch();
    await git.inside('git branch -qD old; git branch -m a a/b; git stash drop -q; git tag seen');
    await expect.poll(() => host('git tag')).toBe('seen');
    expect(host('git branch --list old; git stash list | wc -l')).toBe('  old\n1');
    await git.finish();
    expect(host('git branch; git stash list')).toBe('  a/b\n* main');
    expect(notices.join()).toMatch(/deleted .*old \(was \w+\)/);
  });

  test('a commit that was reset away is in the reflog', async () => {
    const { session, host } = gitWorkspace();
    await session(`${commit('b')}; git reset -q --hard HEAD~`);
    expect(host('git show HEAD@{1}:b')).toBe('b');
  });

  test.each([
    ['merge', 'git merge side', 'git commit -q --no-edit', '2'],
    ['rebase', 'git rebase side', 'git rebase --continue', '1'],
    ['rebase --apply', 'git rebase --apply side', 'git rebase --continue', '1'],
    ['cherry-pick', 'git cherry-pick side', 'git cherry-pick --continue', '1'],
  ])('a half-done %s goes on in a later session, and on the host', async (_, start, resume, parents) => {
    const { session, host } = gitWorkspace();
    await session(`${CONFLICT}; ${start} || true`);
    expect(await session('git status -s')).toBe('UU a.txt');
    host(`echo both > a.txt; git add a.txt; ${resume}`);
    expect(host('git symbolic-ref --short HEAD; git show HEAD:a.txt; git log -1 --format=%p | wc -w')).toBe(
      `main\nboth\n${parents}`,
    );
  });

  test('a rebase begun on the host is ended inside', async () => {
    const { session, host } = gitWorkspace();
    host(`${CONFLICT}; git rebase side || true`);
    await session('echo both > a.txt; git add a.txt; git rebase --continue');
    expect(host('git status')).toBe('On branch main\nnothing to commit, working tree clean');
  });

  test('LFS objects, if they have the hash that names them', async () => {
    const { session, host } = gitWorkspace();
    await session(`put() { id=$(echo $1 | sha256sum | cut -c-64); d=.git/lfs/objects/\${id:0:2}/\${id:2:2}; mkdir -p $d; echo $2 > $d/$id; }
      put good good; put named forged`);
    expect(host('find .git/lfs -type f | xargs cat')).toBe('good');
  });

  test('a file that git-lfs tracks, and the older ones are there inside', async () => {
    const { session, host } = gitWorkspace();
    host('git lfs install; git lfs track "*.bin"; echo old > old.bin; git add .; git commit -qm old');
    expect(
      await session(
        'rm old.bin; git checkout -q old.bin; cat old.bin; echo new > new.bin; git add .; git commit -qm new',
      ),
    ).toBe('old');
    expect(host('rm new.bin; git checkout -q new.bin; cat new.bin; git show HEAD:new.bin | head -c 7')).toBe(
      'new\nversion',
    );
  });

  test('after a lock on the host outlasts the session, by the next command', async () => {
    const { session, host, reporter, notices } = gitWorkspace();
    host('touch .git/index.lock');
    await session(commit('b'));
    expect(notices).toEqual([expect.stringContaining('index.lock is in the way')]);
    host(`rm .git/index.lock; ${repository('mine')}; git -C mine config alias.s status`);
    const [journal] = listJournals();
    await finishImport(journal, reporter);
    expect(host('git log -1 --format=%s; git -C mine config alias.s')).toBe('b\nstatus');
  });

  test('from the journal of the first release', async () => {
    const { open, host, reporter, root, state } = gitWorkspace();
    const git = await open();
    const first = host('git rev-parse HEAD');
    await git.inside(commit('b'));
    const journal = readFileSync(join(import.meta.dirname, '../fixtures/git-import-v1.json'), 'utf8');
    const values = { ROOT: root, FIRST: first, INODE: host('stat -c %i .git') };
    writeFiles(state, { 'imports/s1.json': journal.replace(/\$([A-Z]+)/g, (_, name) => values[name]) });
    await recoverImports(reporter);
    expect(host('git log --format=%s; git status -s')).toBe('b\nfirst');
  });

  test('after a crash, by the next command', async () => {
    const { open, host, reporter, notices } = gitWorkspace();
    const git = await open({ owner: { pid: process.pid, started: 'another process' } });
    await git.inside(commit('b'));
    await Promise.all([recoverImports(reporter), recoverImports(reporter)]);
    expect(host('git log -1 --format=%s; git status -s')).toBe('b');
    expect(notices).toEqual([expect.stringContaining('importing the git work that session s1 left')]);
  });
});

describe('what is done on the host shows inside', () => {
  test('a commit, a switch of branch, a deletion and a stash', async () => {
    const { open, host } = gitWorkspace();
    host('git branch old');
    const git = await open();
    host(
      `git checkout -qb work; ${commit('b')}; git branch -qD old; echo x >> a.txt; git stash -q; git gc -q --prune=now`,
    );
    await git.sync();
    const state = 'git branch -v; git stash list; git status -s';
    expect(await git.inside(state)).toBe(host(state));
    await git.inside(`${commit('c')}; git stash pop -q`);
    await git.finish();
    expect(host('git log --format=%s; git stash list; git status -s')).toBe('c\nb\nfirst\n M a.txt');
  });

  test('what each side stages or stashes is kept', async () => {
    const { open, host } = gitWorkspace();
    const git = await open();
    await git.inside('echo 1 >> a.txt; git stash -qm inside; echo i > i; git add i');
    host('echo 2 >> a.txt; git stash -qm host; echo h > h; git add h');
    await git.sync();
    const state = 'git status -s; git stash list --format=%s | sort';
    const both = 'A  h\nA  i\nOn main: host\nOn main: inside';
    expect([host(state), await git.inside(state)]).toEqual([both, both]);
  });

  test('when both move a branch, the host keeps it, the other is named, and a merge joins them again', async () => {
    const { open, host, notices } = gitWorkspace();
    const git = await open();
    await git.inside(commit('i'));
    host(commit('h'));
    await git.sync();
    await git.inside(commit('j'));
    await git.sync();
    expect(host('git log --format=%s main; git log --format=%s refs/sandbox/s1/heads/main')).toBe(
      'h\nfirst\nj\ni\nfirst',
    );
    expect(notices).toEqual([
      "the session's main is kept as refs/sandbox/s1/heads/main: it also moved on the host",
      expect.stringContaining('`sandbox reconcile s1`'),
    ]);
    host('git add i j; git commit -qm files; git merge -q refs/sandbox/s1/heads/main');
    await git.sync();
    expect(await git.inside('git rev-parse HEAD; git status -s')).toBe(host('git rev-parse HEAD'));
  });

  test('when both commit and tag as fast as they can, no commit is lost', async () => {
    const { open, host, project, env } = gitWorkspace();
    const git = await open();
    const loop = (side) =>
      `for i in $(seq 25); do until git commit -q --allow-empty -m ${side}$i 2>/dev/null; do :; done; git tag ${side}$i; sleep 0.02; done`;
    let running = true;
    const both = Promise.all([
      git.inside(loop('i')),
      promisify(execFile)('bash', ['-ec', loop('h')], { cwd: project, env }),
    ]).finally(() => (running = false));
    while (running) await Promise.all([git.sync(), sleep(5)]);
    await both;
    await git.finish();
    const subjects = host('git log --format=%s main --glob=refs/sandbox').split('\n');
    expect([new Set(subjects).size, host('git tag | wc -l; git status -s')]).toEqual([51, '50']);
  });

  test("a lock that the host's git holds delays the import, and loses nothing", async () => {
    const { open, host } = gitWorkspace();
    const git = await open();
    await git.inside(commit('b'));
    host('touch .git/index.lock');
    await git.sync();
    expect(host('git log -1 --format=%s; rm .git/index.lock')).toBe('first');
    await git.finish();
    expect(host('git log -1 --format=%s; git status -s')).toBe('b');
  });
});

describe('inside', () => {
  test("the project's hooks run, and the user's ignore file and aliases hold", async () => {
    const { session, project, home, host } = gitWorkspace();
    writeFiles(project, { '.git/hooks/commit-msg': '#!/bin/sh\necho hooked >> "$1"\n', notes: 'mine', b: 'b' });
    writeFiles(home, { '.config/git/ignore': 'notes\n' });
    host(`git config --global alias.last 'log -1 --format="%B" --name-only'; git config --global commit.gpgsign true`);
    expect(await session('git add .; git commit -qm b; git config --global user.email; git last')).toMatch(
      /^test@example.com\nb\nhooked\s+b$/,
    );
  });

  test('a remote and its upstream last to the next session; the host gains only an upstream on its own remote', async () => {
    const { session, host, notices } = gitWorkspace({ '.gitignore': '*.git\n' });
    host('git init -q --bare origin.git; git remote add origin ./origin.git');
    await session(
      'git init -q --bare fork.git; git remote add fork ./fork.git; git push -qu origin main; git checkout -qb b; git push -qu fork b',
    );
    expect(host('git remote; git rev-parse --abbrev-ref main@{u}; git config branch.b.remote || true')).toBe(
      'origin\norigin/main',
    );
    expect(await session('git rev-parse --abbrev-ref @{u}')).toBe('fork/b');
    expect(notices).toEqual([expect.stringContaining('remote.fork.url=./fork.git')]);
  });

  test('no file is read again because its owner looks different', async () => {
    const { session, host } = gitWorkspace();
    host('touch -d 2020-01-01 a.txt; git status');
    expect(await session('git diff-files --name-only')).toBe('');
  });
});

test.each([
  ['index version 4', 'git update-index --index-version 4'],
  ['a split index', 'git config core.splitIndex true; git update-index --split-index'],
  ['SHA-256', `rm -rf .git; git init -q --object-format=sha256; git add .; git commit -qm first`],
  [
    'a shallow clone',
    `${commit('x')}; mv .git ../source; git clone -q --depth 1 file://$HOME/source ../c; mv ../c/.git .; git status`,
  ],
  [
    'a clone that borrows objects',
    'mv .git ../source; git clone -q --shared ../source ../c; mv ../c/.git .; git status',
  ],
  ['a separate git directory', 'git init -q --separate-git-dir ../elsewhere'],
  ['a sparse index', 'git sparse-checkout set --sparse-index kept'],
  [
    'a sparse, partial clone',
    `git config uploadpack.allowFilter true; mv .git ../source; rm -r *; git clone -q --filter=blob:none --sparse file://$HOME/source .`,
  ],
])('a commit and a staged file arrive with %s', async (_, prepare) => {
  const { session, host, notices } = gitWorkspace({ 'a.txt': 'a\n', 'far/报告.txt': 'f\n', 'far/报告2.txt': 'g\n' });
  host(prepare);
  await session(`${commit('b')}; echo s > s; git add s; echo n > n; git add -N n`);
  expect(host('git log -1 --format=%s; git status -s; git fsck --no-dangling')).toBe('b\n A n\nA  s');
  expect(notices).toEqual([]);
});
