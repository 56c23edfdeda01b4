// Each daemon that is killed here was started here.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { findProgram } from '../../runner/host/programs.js';
import { ensureBaseImage, startDaemon } from '../setup/docker.js';
import { describeUnless } from '../support/engines.js';
import {
  BUSY,
  expectCommitsArrived,
  expectNothingRuns,
  expectUnharmed,
  moments,
  processesOf,
  runArguments,
  victim,
  working,
} from './support.js';

const lacking = ['dockerd', 'mmdebstrap'].find((name) => !findProgram(name, process.env.PATH));
const reason = process.getuid() !== 0 ? 'only root can start a daemon' : lacking && `there is no ${lacking}`;

describeUnless(reason, 'a Docker daemon that is killed, or hangs', () => {
  let directory, daemon, image;
  beforeAll(async () => {
    directory = mkdtempSync('/var/tmp/sandbox-daemon-');
    daemon = await startDaemon(directory);
    image = await ensureBaseImage(daemon.socket);
  });
  afterAll(async () => {
    await daemon?.stop();
    // A daemon that is killed leaves its data mounted on itself.
    spawnSync('umount', ['--lazy', join(directory, 'data')]);
    rmSync(directory, { recursive: true, force: true });
  });

  test.each(moments(2))('ends the session and all its processes, at %f', { timeout: 300_000 }, async (moment) => {
    const p = victim();
    Object.assign(p.env, { DOCKER_HOST: `unix://${daemon.socket}` });
    // The base image is the host's release of Debian, less git.
    const { done } = p.start(runArguments('docker', BUSY, ['--image', image, '--mount', '/usr/bin/git']));
    await working(p);
    await sleep(moment * 1000);
    process.kill(Number(readFileSync(join(directory, 'pid'), 'utf8')), 'SIGKILL');
    try {
      expect(await done).toMatchObject({ status: 125, stderr: expect.stringContaining('Docker daemon was lost') });
      // The last checkpoint is worth nothing if anything still writes after it.
      expect(processesOf(p)).toEqual([]);
      await expectNothingRuns(p);
    } finally {
      await daemon.stop();
      // Its containerd died with it, but passes for alive until someone reaps it.
      rmSync(join(directory, 'run/containerd/containerd.pid'), { force: true });
      daemon = await startDaemon(directory);
    }
    await expectUnharmed(p);
  });

  test('one that stops answering holds nothing for ever', { timeout: 300_000 }, async () => {
    const [running, stopping, other] = [victim(), victim(), victim()];
    for (const { env } of [running, stopping, other]) Object.assign(env, { DOCKER_HOST: `unix://${daemon.socket}` });
    const flags = ['--image', image, '--mount', '/usr/bin/git'];
    const [left, ended] = [running, stopping].map((p) => p.start(runArguments('docker', BUSY, flags)));
    await Promise.all([running, stopping].map(working));
    process.kill(daemon.pid, 'SIGSTOP');
    try {
      ended.child.kill('SIGTERM');
      const [image, doctor, docker, auto] = await Promise.all(
        [['image'], ['doctor', 'docker'], runArguments('docker', 'true'), runArguments('auto', 'echo ran')].map(
          (args) => other.sandbox(args),
        ),
      );
      const results = [image, doctor, docker, auto, await left.done];
      expect(results.map(({ status }) => status)).toEqual([125, 1, 125, 0, 125]);
      for (const { stderr } of [...results, await ended.done]) expect(stderr).toContain('does not answer');
      expect(auto.stdout).toBe('ran\n');
      for (const { done } of [left, ended]) expect((await done).stderr).toContain('`sandbox diff');
      for (const p of [running, stopping]) {
        expect(processesOf(p)).toEqual([]);
        expectCommitsArrived(p);
        expect((await p.sandbox(['checkpoint', '--list'])).stdout).toMatch(/ exit\n$/);
      }
    } finally {
      process.kill(daemon.pid, 'SIGCONT');
    }
    await expectUnharmed(running);
  });
});
