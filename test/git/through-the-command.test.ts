import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeFiles } from '../support/cli.js';
import { describeEachEngine, describeOneEngine } from '../support/engines.js';
import { commit, gitWorkspace, repository } from './support.js';

const waitFor = (name) => `until test -e ${name}; do sleep 0.1; done`;

describeEachEngine('git in `sandbox run`', (engine) => {
  test('daily use works, shows on the host, and plants nothing', async () => {
    const { run, host, project, marker } = gitWorkspace({ 'a.txt': 'a\n', '.gitignore': 'origin.git\n' });
    host(
      `${repository('../lib')}; git -c protocol.file.allow=always submodule add -q ../lib sub; git commit -qm sub; git init -q --bare origin.git`,
    );
    writeFiles(project, { '.git/hooks/commit-msg': '#!/bin/sh\necho hooked >> "$1"\n' });
    const state = 'git for-each-ref refs/heads refs/remotes; git stash list; git status -s; git submodule status';
    const result = await run(
      engine,
      `set -e; (cd sub; ${commit('s')}); echo b > b; git add .; git commit -qm b; echo u > u; git stash -qu
      git remote add origin ./origin.git; git push -qu origin main; git checkout -qb work HEAD~; ${commit('c')}; git rebase -q main; git gc -q
      ${state}; git config core.fsmonitor 'touch ${marker}'`,
    );
    expect(result).toMatchObject({ status: 0, stdout: `${host(state)}\n` });
    expect([host('git log -1 --format="%an %B" main'), existsSync(marker)]).toEqual(['Test User b\nhooked', false]);
  });

  test('commits cross both ways while it runs, and the last survives kill -9', async () => {
    const { start, sandbox, host, project, state } = gitWorkspace({ '.gitignore': '*.flag\n' });
    const script = `${commit('b')}; until git cat-file -e HEAD:h; do sleep 0.1; done; touch seen.flag; ${waitFor('go.flag')}; ${commit('c')}; touch done.flag; sleep 600`;
    const { child, done } = start(['run', '--engine', engine, '--', 'bash', '-c', script]);
    await expect.poll(() => host('git log -1 --format=%s')).toBe('b');
    host(commit('h'));
    await expect.poll(() => existsSync(join(project, 'seen.flag'))).toBe(true);
    host('touch go.flag');
    await expect.poll(() => existsSync(join(project, 'done.flag')), { interval: 2 }).toBe(true);
    child.kill('SIGKILL');
    await done;
    expect((await sandbox(['ls'])).stderr).toContain('importing the git work');
    expect(host(`git log --format=%s; git status -s; ls ${state}/imports`)).toBe('c\nh\nb\nfirst');
  });

  test('a linked worktree runs any shell, and sees no other', async () => {
    const { run, host, project } = gitWorkspace();
    host('git worktree add -q .claude/worktrees/x');
    const script = `for f in $(seq 2); do cd . && echo $f | cat > f$f; done; git add . && git commit -qm loop; test ! -e ${project}/a.txt`;
    expect(await run(engine, script, { cwd: join(project, '.claude/worktrees/x') })).toMatchObject({ status: 0 });
    expect(host('git log --format=%s x; git log --format=%s main')).toBe('loop\nfirst\nfirst');
  });

  test('what `rm --force` removed, an ignored file too, is in a last checkpoint', async () => {
    const { run, sandbox, host } = gitWorkspace({ '.gitignore': 'notes\n' });
    const path = (await run(engine, `${commit('b')}; pwd`, { flags: ['--worktree', 'w'] })).stdout.trim();
    host('echo precious > notes', path);
    const { stderr } = await sandbox(['rm', 'w', '--force']);
    expect(existsSync(path)).toBe(false);
    await run(engine, 'true', { flags: ['--worktree', 'w'] });
    await sandbox([.../`sandbox (rollback .*)`/.exec(stderr)[1].split(' '), '--yes']);
    expect(host('cat notes; git log -1 --format=%s', path)).toBe('precious\nb');
  });

  test('`rm -rf .git` loses no history', async () => {
    const { run, host } = gitWorkspace();
    await run(engine, `${commit('b')}; rm -rf .git`);
    expect(host('git log --format=%s; git status -s')).toBe('b\nfirst');
  });
});

describeOneEngine('git in `sandbox run`', (engine) => {
  test('eight worktrees start at once, and are listed, merged and removed', async () => {
    const { run, sandbox, host } = gitWorkspace();
    const names = [...'abcdefgh'];
    const results = await Promise.all(names.map((name) => run(engine, commit(name), { flags: ['--worktree', name] })));
    expect(results).toMatchObject(names.map(() => ({ status: 0 })));
    expect(host('git status -s --ignored')).toBe('');
    expect((await sandbox(['ls'])).stdout).toContain('sandbox/h');
    const merges = await Promise.all(names.map((name) => sandbox(['merge', name])));
    expect([...merges, await sandbox(['rm', 'a'])].map(({ status }) => status)).toEqual(Array(9).fill(0));
    expect(host('cat ? | xargs; git status -s')).toBe('a b c d e f g h');
  });

  test('a deleted branch, a rewound one and a dropped stash come back with rollback', async () => {
    const { run, sandbox, host } = gitWorkspace();
    host(`git checkout -qb old; ${commit('o')}; git checkout -q main; ${commit('b')}; echo x >> b; git stash -q`);
    const state = 'git for-each-ref refs/heads; git stash list; git status -s';
    const before = host(state);
    await run(engine, 'git branch -D old; git reset --hard HEAD~; git stash drop');
    expect(host('git branch; git stash list; git reflog expire --expire=now --all; git gc -q --prune=now')).toBe(
      '* main',
    );
    expect((await sandbox(['rollback', '--yes'])).status).toBe(0);
    expect(host(state)).toBe(before);
  });

  test('a rollback of a running session shows in its git', async () => {
    const { start, sandbox, host } = gitWorkspace();
    host('git branch old');
    const state = 'git branch; git log --format=%s; git stash list';
    const script = `git branch -qD old; git checkout -qb new; ${commit('b')}; echo x >> b; git stash -q; echo ready; read; ${state}; git status -s`;
    const { child, output, done } = start(['run', '--engine', engine, '--', 'bash', '-c', script]);
    await expect.poll(() => output.stdout).toBe('ready\n');
    expect(await sandbox(['rollback', '--yes'])).toMatchObject({ status: 0 });
    child.stdin.end('\n');
    expect([(await done).stdout, host(state)]).toEqual(['ready\n* main\n  old\nfirst\n', '* main\n  old\nfirst']);
  });
});
