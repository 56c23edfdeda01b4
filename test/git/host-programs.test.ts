import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CACHE } from '../setup/docker.js';
import { workspace, writeFiles } from '../support/cli.js';
import { describeEngine, describeUnless } from '../support/engines.js';

function hasRecentGit(directory) {
  const { stdout } = spawnSync(join(directory, 'git'), ['--version'], { encoding: 'utf8' });
  return stdout?.localeCompare('git version 2.54', 'en', { numeric: true }) >= 0;
}
const RECENT_GIT = [join(CACHE, 'tools-git/bin'), ...process.env.PATH.split(':')].find(hasRecentGit);

/** A project, and a program which leaves a mark outside it, as only the host can. */
function project(files = {}) {
  const space = workspace({ '.gitattributes': '*.nb filter=strip merge=strip\n', 'a.nb': '1\n', ...files });
  const mark = join(space.root, 'ran');
  const plant = (path) => `printf '#!/bin/sh\\ntouch ${mark} 2>/dev/null; cat\\n' >${path}; chmod +x ${path}`;
  const host = (script) =>
    execFileSync('bash', ['-ec', script], { cwd: space.project, env: space.env, encoding: 'utf8' });
  return { ...space, plant, host, hasRun: () => existsSync(mark) };
}

describeEngine('bwrap', "the host's git runs nothing that a session wrote", (engine) => {
  test.each([
    ['a relative path', './strip'],
    ['an argument', 'sh strip'],
    ['an argument that the program looks up itself', 'python3 -m stripper'],
    ['a substitution', '"$(git rev-parse --show-toplevel)"/strip'],
  ])('a filter named by %s', async (_, command) => {
    const { git, run, sandbox, plant, hasRun } = project({ strip: '#!/bin/sh\ncat\n' });
    git('config', 'filter.strip.clean', command);
    const script = `${plant('strip')}; echo 'import os; os.system("./strip")' >stripper.py; echo 2 >a.nb`;
    expect(await run(engine, script, { flags: ['--worktree', 'w'] })).toMatchObject({ status: 0 });
    expect((await sandbox(['ls'])).stdout).toContain('sandbox/w');
    await sandbox(['merge', 'w', '--dry-run']);
    await sandbox(['rm', 'w', '--force']);
    expect(hasRun()).toBe(false);
  });

  test('a filter from a file of settings in the project', async () => {
    const { git, run, sandbox, root, hasRun } = project({ '.gitconfig': '' });
    git('config', 'include.path', '../.gitconfig');
    await run(engine, 'echo 2 >a.nb', { flags: ['--worktree', 'w'] });
    await run(engine, `git config -f .gitconfig filter.strip.clean 'touch ${root}/ran'`);
    expect(git('config', 'filter.strip.clean')).toContain('touch');
    await sandbox(['ls']);
    await sandbox(['merge', 'w', '--dry-run']);
    expect(hasRun()).toBe(false);
  });

  test('a merge driver', async () => {
    const { git, run, sandbox, plant, host, hasRun } = project();
    git('config', 'merge.strip.driver', './driver %A </dev/null');
    await run(engine, 'echo 2 >a.nb; git commit -qam theirs', { flags: ['--worktree', 'w'] });
    host('echo 3 >a.nb; git commit -qam ours');
    await run(engine, plant('driver'));
    expect(JSON.parse((await sandbox(['merge', 'w', '--json'])).stdout).conflicts).toEqual(['a.nb']);
    expect(hasRun()).toBe(false);
  });

  test("a submodule's filter, though .gitmodules asks git to look there", async () => {
    const { run, sandbox, plant, host, hasRun } = project();
    host(`git init -q ../lib; cd ../lib; echo '* filter=f' >.gitattributes; echo 1 >x; git add .; git commit -qm lib; cd ../project
      git -c protocol.file.allow=always submodule add -q ../lib; git config -f .gitmodules submodule.lib.ignore none
      git commit -qam lib; git -C lib config filter.f.clean ./clean`);
    await run(engine, `${plant('lib/clean')}; echo 2 >lib/x; echo 2 >a.nb; git commit -qm theirs a.nb`, {
      flags: ['--name', 's'],
    });
    const [{ id }] = JSON.parse((await sandbox(['ls', '--json'])).stdout);
    host(`git update-ref refs/sandbox/${id}/heads/main HEAD; git update-ref HEAD HEAD~; echo 3 >a.nb; git add a.nb
      git update-ref HEAD $(git commit-tree -p HEAD -m ours $(git write-tree))`);
    expect((await sandbox(['reconcile', 's'])).stderr).toContain('you both committed a.nb');
    expect(hasRun()).toBe(false);
  });

  test("a git in the project's own folder on PATH", async () => {
    const { run, sandbox, plant, env, project: path, hasRun } = project();
    await run(engine, `mkdir bin; ${plant('bin/git')}`);
    const diff = await sandbox(['diff'], { env: { PATH: `${path}/bin:${env.PATH}` } });
    expect([diff.stdout.includes('bin/git'), hasRun()]).toEqual([true, false]);
  });

  test("yet the user's own installed filter still works", async () => {
    const { git, run, sandbox, root, project: path } = project();
    writeFiles(root, {
      'tools/upper': '#!/bin/sh\ngit rev-parse --git-dir >/dev/null || exit\ntr a-z A-Z\n',
      'tools/lower': '#!/bin/sh\ntr A-Z a-z\n',
    });
    git('config', 'filter.strip.clean', `${root}/tools/upper`);
    git('config', 'filter.strip.smudge', `${root}/tools/lower`);
    await run(engine, 'echo new >b.nb', { flags: ['--worktree', 'w'] });
    expect(await sandbox(['merge', 'w'])).toMatchObject({ status: 0 });
    expect([git('show', 'HEAD:b.nb'), readFileSync(join(path, 'b.nb'), 'utf8')]).toEqual(['NEW', 'new\n']);
  });

  describeUnless(!RECENT_GIT && 'there is no git 2.54 or later', 'with a recent git', () => {
    test('a hook that is named in the settings', async () => {
      const { run, sandbox, plant, host, env, project: path, hasRun } = project();
      const options = { env: { PATH: `${RECENT_GIT}:${env.PATH}` } };
      host(`git config hook.lint.command ${path}/lint
        for event in reference-transaction post-index-change post-checkout post-merge; do git config --add hook.lint.event $event; done`);
      await run(engine, `${plant('lint')}; /usr/bin/git commit -q --allow-empty -m one`, options);
      await run(engine, 'echo 2 >b', { ...options, flags: ['--worktree', 'w'] });
      for (const verb of ['merge', 'rm']) expect(await sandbox([verb, 'w'], options)).toMatchObject({ status: 0 });
      expect(hasRun()).toBe(false);
      host(`${RECENT_GIT}/git tag mine 2>/dev/null`);
      expect(hasRun()).toBe(true);
    });
  });
});
