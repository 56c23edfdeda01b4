import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, mkdirSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { findProgram } from '../../runner/host/programs.js';
import { workspace, writeFiles } from '../support/cli.js';
import { describeEngine, describeUnless, whyNot } from '../support/engines.js';
import { isRoot, ordinaryUser, thisUser, workspaceOf } from './support.js';

const WHICH = 'test -d /.sandbox-node && echo docker || echo bwrap';
const noDaemon = (space) => ({ DOCKER_HOST: `unix://${space.root}/absent.sock` });

function withoutBwrap(space) {
  const bin = join(space.root, 'bin');
  mkdirSync(bin);
  symlinkSync(findProgram('git', process.env.PATH), join(bin, 'git'));
  return { ...noDaemon(space), PATH: bin };
}

describeUnless(whyNot('docker') ?? whyNot('bwrap'), 'auto', () => {
  test('takes Docker when it answers, and says so when it has to change', async () => {
    const space = workspace();
    expect((await space.run('auto', WHICH)).stdout).toBe('docker\n');
    expect(await space.run('auto', WHICH, { env: noDaemon(space) })).toMatchObject({
      stdout: 'bwrap\n',
      stderr: expect.stringContaining('using bwrap'),
    });
    expect((await space.run('auto', WHICH)).stdout).toBe('docker\n');
  });

  test('keeps a project on bwrap when a daemon appears later', async () => {
    const space = workspace();
    await space.run('auto', 'true', { env: noDaemon(space) });
    expect((await space.run('auto', WHICH)).stdout).toBe('bwrap\n');
  });
});

test('with no engine, run and doctor give the fix for each', async () => {
  const space = workspace();
  const env = withoutBwrap(space);
  const both = expect.stringMatching(/no Docker daemon listens.*Start it[^]*install bubblewrap/);
  expect(await space.run('auto', 'true', { env })).toMatchObject({ status: 125, stderr: both });
  expect(await space.sandbox(['doctor'], { env })).toMatchObject({ status: 1, stdout: both });
});

test('a remote daemon is refused, named by a variable or by a context, and its password is not shown', async () => {
  const space = workspace();
  const byVariable = await space.run('docker', 'true', { env: { DOCKER_HOST: 'ssh://me:hunter2@build.invalid' } });
  expect(byVariable).toMatchObject({
    status: 125,
    stderr: expect.stringContaining('remote daemon (ssh://build.invalid)'),
  });
  const meta = `.docker/contexts/meta/${createHash('sha256').update('far').digest('hex')}/meta.json`;
  writeFiles(space.home, {
    '.docker/config.json': '{"currentContext":"far"}',
    [meta]: '{"Endpoints":{"docker":{"Host":"tcp://far.invalid"}}}',
  });
  expect((await space.run('docker', 'true', { env: { DOCKER_HOST: '' } })).stderr).toMatch(
    /context "far".*docker context use/,
  );
});

describe('an ordinary user', () => {
  const user = isRoot ? ordinaryUser({ inDockerGroup: false }) : thisUser;

  test('with no permission on the socket is told the narrow fix', async () => {
    const space = workspaceOf(user, 'docker');
    const socket = join(space.root, 'docker.sock');
    const server = createServer().listen(socket);
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    chmodSync(socket, 0);
    const { status, stderr } = await space.run('true', { env: { DOCKER_HOST: `unix://${socket}` } });
    expect([status, stderr]).toEqual([125, expect.stringMatching(/may not open Docker's socket.*rootless/)]);
  });
});

describeEngine('bwrap', 'set-up', (engine) => {
  test('doctor passes with one engine, and reports on agents without showing a key', async () => {
    const space = workspace();
    const env = { ...noDaemon(space), ANTHROPIC_API_KEY: 'dummy-key' };
    const { status, stdout } = await space.sandbox(['doctor', '--json'], { env });
    const found = Object.fromEntries(JSON.parse(stdout).map((finding) => [finding.name, finding]));
    expect([status, found.docker.status, found.bwrap.status, found.git.status]).toEqual([0, 'warn', 'ok', 'ok']);
    expect(found.claude.detail).toContain('key from ANTHROPIC_API_KEY');
    expect(found.codex.detail).toContain('sandbox login codex');
    expect(stdout).not.toContain('dummy-key');
  });

  test('a machine that refuses namespaces gets the cause from run and from doctor', async () => {
    const space = workspace();
    // The real bwrap, inside a namespace that may make no more of them.
    const limited = `exec unshare -Ur sh -c 'echo 0 >/proc/sys/user/max_user_namespaces; exec ${findProgram('bwrap', process.env.PATH)} "$@"' sh "$@"`;
    writeFiles(space.root, { 'bin/bwrap': `#!/bin/sh\n${limited}\n` });
    const env = { PATH: `${space.root}/bin:/usr/bin:/bin` };
    const cause = expect.stringMatching(/bwrap: .*namespace[^]*(?:may not make namespaces|AppArmor)/);
    expect(await space.run(engine, 'true', { env })).toMatchObject({ status: 125, stderr: cause });
    expect(await space.sandbox(['doctor', 'bwrap'], { env })).toMatchObject({ status: 1, stdout: cause });
  });

  test('an image is refused, not ignored', async () => {
    const result = await workspace().run(engine, 'true', { flags: ['--image', 'any'] });
    expect(result).toMatchObject({ status: 125, stderr: expect.stringContaining('--engine docker') });
  });
});
