import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { workspace } from '../support/cli.js';
import { describeEngine } from '../support/engines.js';
import { until } from '../support/terminal.js';
import { commit } from './support.js';

describeEngine('bwrap', 'when the user and the session both commit', (engine) => {
  /** A live session whose `main` and the user's have each gained a commit that the other has not seen. */
  async function apart(sessions, users) {
    const space = workspace({ 'a.txt': 'a\n' });
    const host = (script) =>
      execFileSync('bash', ['-ec', script], { cwd: space.project, env: space.env, encoding: 'utf8' }).trimEnd();
    const waits = 'until test -e /tmp/go; do sleep 0.02; done';
    const { child, output, done } = space.start([
      'run',
      '--engine',
      engine,
      '--name',
      's',
      '--',
      'bash',
      '-c',
      `echo up; read; ${sessions}; echo made; ${waits}`,
    ]);
    await until(() => expect(output.stdout).toContain('up'));
    // While the index is locked on the host, the session's commit cannot arrive.
    host('touch .git/index.lock');
    child.stdin.write('\n');
    await until(() => expect(output.stdout).toContain('made'));
    host(
      `cp .git/index ../index; export GIT_INDEX_FILE=$PWD/../index; ${users}; mv ../index .git/index; rm .git/index.lock`,
    );
    await until(() => expect(output.stderr).toContain('sandbox reconcile'));
    const inside = async (script) => (await space.sandbox(['exec', 's', '--', 'bash', '-ec', script])).stdout.trimEnd();
    const printed = /`sandbox (reconcile [^`]+)`/.exec(output.stderr)[1].split(' ');
    const end = () => inside('touch /tmp/go').then(() => done);
    return { ...space, host, inside, end, reconcile: () => space.sandbox(printed) };
  }
  const STAGE = 'echo staged >s; git add s; echo later >s';

  test('the printed command joins them while the session runs, and it follows again', async () => {
    const { host, inside, reconcile, end } = await apart(commit('i'), commit('h'));
    await inside(STAGE);
    host('echo mine >m; git add m');
    expect(await reconcile()).toMatchObject({ status: 0 });
    const state = 'git ls-tree --name-only HEAD | xargs; git status -s; git show :s';
    expect([host(state), await inside(state)]).toEqual(Array(2).fill('a.txt h i\nA  m\nAM s\nstaged'));
    await inside('git commit -qm next');
    expect((await end()).status).toBe(0);
    expect(
      host(
        'git log -1 --format=%s; git fsck --no-dangling; git for-each-ref "refs/sandbox/*/heads/*" "refs/sandbox/*/index"',
      ),
    ).toBe('next');
  });

  test('it joins them after the end and a git gc, with what was staged', async () => {
    const { host, inside, reconcile, end } = await apart(commit('i'), commit('h'));
    await inside(`${commit('j')}; ${STAGE}`);
    expect((await end()).stderr.match(/sandbox reconcile/g)).toHaveLength(2);
    host('git gc -q --prune=now');
    expect(await reconcile()).toMatchObject({ status: 0 });
    expect(host('git ls-tree --name-only HEAD | xargs; git status -s; git show :s; cat s')).toBe(
      'a.txt h i j\nAM s\nstaged\nlater',
    );
    expect((await reconcile()).stderr).toContain('no parked work');
  });

  test('they are not forgotten after another session, nor when the files were put away', async () => {
    const { host, sandbox, run, end } = await apart(commit('i'), commit('h'));
    await end();
    await run(engine, 'true');
    expect((await sandbox(['ls'])).stderr).toContain('sandbox reconcile');
    host('git stash -qu');
    expect((await sandbox(['reconcile'])).stderr).toContain('changes to i are committed, but no longer on disk');
    expect((await sandbox(['ls'])).stderr).toBe('');
  });

  test.each([
    ["the user's", ':', 'mine'],
    ["the session's", 'echo again >a.txt; git commit -qam again', 'again'],
  ])('a file that both committed gets the version on disk: %s', async (_, next, expected) => {
    const { host, inside, reconcile, end } = await apart(
      'echo theirs >a.txt; git commit -qam theirs',
      'echo mine >a.txt; git commit -qam mine',
    );
    await inside(next);
    await end();
    expect(await reconcile()).toMatchObject({ status: 0, stderr: expect.stringContaining('you both committed a.txt') });
    expect(host('git show HEAD:a.txt; git status -s; git log -1 --format=%p | wc -w')).toBe(`${expected}\n2`);
  });
});
