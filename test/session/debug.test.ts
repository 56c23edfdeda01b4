import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withoutSecrets } from '../../runner/common/debug.js';
import { BIN, workspace, writeFiles } from '../support/cli.js';

const GIT_CALL = /^sandbox debug: git \S+.* at .*: exit 0 in \d+\.\d ms$/m;
const env = { SANDBOX_DEBUG: '1' };

test('git calls and ignored errors go to stderr, and only when asked for', async () => {
  const { run, state } = workspace({ 'sandbox.yaml': 'model: true\n' });
  writeFiles(state, { cache: 'a file in place of the directory' });
  const { status, stdout, stderr } = await run('bwrap', 'echo hello', { env });
  expect([status, stdout]).toEqual([0, 'hello\n']);
  expect(stderr).toMatch(GIT_CALL);
  expect(stderr).toMatch(/^sandbox debug: ignored, as the cache of parsed settings only saves time: ENOTDIR/m);
  expect((await run('bwrap', 'true', { env: { SANDBOX_DEBUG: '0' } })).stderr).not.toContain('sandbox debug');
});

test('what the supervisor ignores is logged on the host', async () => {
  const { root, home, project, env: base } = workspace();
  const script = `printf '' | script -qec "${process.execPath} ${BIN} run --engine bwrap -- true >/dev/null 2>${root}/log" /dev/null`;
  execFileSync('sh', ['-c', script], { cwd: project, env: { ...base, ...env, HOME: home } });
  expect(readFileSync(join(root, 'log'), 'utf8')).toMatch(/^sandbox debug: inside: ignored, as /m);
});

test('no secret is logged, even where a path holds it', async () => {
  const { run, git, home } = workspace();
  const [key, value, password] = ['sk-ant-0123456789abcdef', 'plain-value-4711', 'hunter2hunter2'];
  const cwd = join(home, `${key}_${value}`);
  git('clone', '-q', '.', cwd);
  git('-C', cwd, 'remote', 'set-url', 'origin', `https://me:${password}@git.example.test/app`);
  const { status, stderr } = await run('bwrap', 'git commit -q --allow-empty -m work', {
    cwd,
    flags: ['--env', `GREETING=${value}`],
    env: { ...env, ANTHROPIC_API_KEY: key },
  });
  const logged = stderr.match(/^sandbox debug: .*/gm).join('\n');
  expect(status).toBe(0);
  expect(logged).toContain('[redacted]_[redacted]');
  expect([key, value, password].filter((secret) => logged.includes(secret))).toEqual([]);
});

test("a URL's credentials are hidden in an error's message", () => {
  expect(withoutSecrets('unable to access https://me:p@ss@example.test/a@b')).toBe(
    'unable to access https://[redacted]@example.test/a@b',
  );
});

test("a detached session's lines are in the file that it names, or on stderr if it does not start", async () => {
  const { run, sandbox, state } = workspace({ 'sandbox.yaml': 'model: true\n' });
  writeFiles(state, { cache: 'a file in place of the directory' });
  const { stderr } = await run('bwrap', 'true', { env, flags: ['--detach'] });
  await sandbox(['wait']);
  expect(readFileSync(/its debug lines go to (.*)/.exec(stderr)[1], 'utf8')).toMatch(GIT_CALL);

  const failed = await run('bwrap', 'true', { env, flags: ['--detach', '--worktree', 'a..b'] });
  expect(failed).toMatchObject({ status: 125, stderr: expect.stringContaining('sandbox debug: ') });
});
