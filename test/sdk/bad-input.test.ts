import { createHash, randomBytes } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { openSession, sdk, user } from '../support/sdk.js';

test.each([
  [{ checkpointSeconds: 0 }, 'checkpointSeconds must be at least 1.'],
  [{ cpus: NaN }, 'cpus must be a number, not NaN.'],
  [{ maxFileBytes: -1 }, 'maxFileBytes must be at least 1.'],
  [{ mounts: [3] }, 'mounts.0 must be text, not 3.'],
  [{ env: ['A=1'] }, 'env must be a mapping of keys to values, not a list.'],
  [{ command: 'claude' }, 'command must be a list, not "claude".'],
  [{ onReview: true }, 'onReview must be a function.'],
  [{ image: 'a', dockerfile: '/b' }, 'there are both `image` and `dockerfile`. Keep one.'],
])('startSession refuses %o', async (options, message) => {
  const { project } = user();
  await expect(sdk.startSession({ project, engine: 'bwrap', ...options })).rejects.toMatchObject({ message });
});

test('a flag has the limits of its setting', async () => {
  expect(await user().run('bwrap', 'true', { flags: ['--cpus', '5000'] })).toMatchObject({
    status: 125,
    stderr: 'sandbox: cpus must be at most 4096.\n',
  });
});

test('a bad or oversized call is refused, and the session goes on', async () => {
  const { session } = await openSession('bwrap');
  await expect(session.exec('true', { timeout: -1 })).rejects.toThrow('timeout must be at least 0');
  await expect(session.exec('true', { input: 3 })).rejects.toThrow('input must be text or bytes');
  expect(() => session.spawn('true', { env: { A: 1 } })).toThrow('env.A must be text');
  await expect(session.diff({ paths: 'a' })).rejects.toThrow('paths must be a list');
  await expect(session.rollback({ path: ['a'] })).rejects.toThrow('no option "path". Did you mean "paths"?');
  await expect(session.rollback('start')).rejects.toThrow('the options must be a mapping');
  await expect(session.rollback({ paths: [] })).rejects.toThrow('paths is empty');
  for (const size of [1 << 20, 64 << 20])
    await expect(session.exec(['echo', 'x'.repeat(size)])).rejects.toThrow('more than Linux takes');
  const flood = `a=$(head -c 120000 /dev/zero | tr '\\0' '\\1'); ulimit -s 65536; rm $(for i in {1..48}; do echo $a; done)`;
  expect((await session.exec(flood)).stderr).toContain('Argument list too long');
  expect((await session.exec('echo ${A-unset}', { env: { A: undefined } })).stdout).toBe('unset\n');
});

test('one write of 64 MiB arrives whole, and an empty one does not end the input', async () => {
  const { session, sandbox } = await openSession('bwrap');
  const input = randomBytes(64 << 20);
  const sum = `${createHash('md5').update(input).digest('hex')}  -\n`;
  expect((await session.exec('md5sum', { input })).stdout).toBe(sum);
  const child = session.spawn('md5sum');
  child.stdin.write('');
  child.stdin.end(input);
  expect(await text(child.stdout)).toBe(sum);
  expect((await sandbox(['exec', session.id, '--', 'md5sum'], { input })).stdout).toBe(sum);
  expect((await session.exec('true', { input })).exitCode).toBe(0);
});
