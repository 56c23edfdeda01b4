import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, vi } from 'vitest';
import { openApi } from '../../runner/engine/docker/daemon.js';
import { findProgram } from '../../runner/host/programs.js';
import { BIN, writeFiles } from '../support/cli.js';
import { describeUnless, whyNot } from '../support/engines.js';
import { isolationSuite } from './isolation-suite.js';
import { dockerSocket, NEEDS_ROOT, ORDINARY_UID, ordinaryUser } from './support.js';

const missing = !findProgram('podman', process.env.PATH) && 'podman is not installed';

/** Rootless Podman for a user who exists only in the service's own mount namespace. */
function startPodman(root: string) {
  const id = ORDINARY_UID;
  writeFiles(root, {
    passwd: `${readFileSync('/etc/passwd', 'utf8')}sandbox-test:x:${id}:${id}::${root}:/bin/sh\n`,
    subuid: 'sandbox-test:300000:65536\n',
    subgid: 'sandbox-test:300000:65536\n',
    'run/.keep': '',
    // crun refuses a machine that has both versions of control groups.
    '.config/containers/containers.conf': '[engine]\nruntime = "runc"\n',
    '.config/containers/storage.conf': '[storage]\ndriver = "overlay"\n',
  });
  execFileSync('chown', ['-R', `${id}:${id}`, root]);
  const script = `for name in passwd subuid subgid; do mount --bind ${root}/$name /etc/$name || exit; done
    mount --make-rshared /
    exec setpriv --reuid=${id} --regid=${id} --clear-groups podman system service --time=300 unix://${root}/podman.sock`;
  const env = { PATH: '/usr/sbin:/usr/bin:/sbin:/bin', HOME: root, XDG_RUNTIME_DIR: join(root, 'run') };
  return spawn('unshare', ['--mount', 'sh', '-c', script], {
    env,
    cwd: root,
    detached: true,
    stdio: 'ignore',
  });
}

describeUnless(NEEDS_ROOT || missing || whyNot('docker'), 'isolation on rootless Podman', () => {
  const user = ordinaryUser({ inDockerGroup: false });
  let root;
  let service;

  beforeAll(async () => {
    root = mkdtempSync('/var/tmp/sandbox-test-podman-');
    service = startPodman(root);
    const [podman, docker] = await Promise.all(
      [join(root, 'podman.sock'), dockerSocket()].map((socket) => openApi(socket)),
    );
    await vi.waitFor(() => podman.ping(), 30_000);
    // Copied under the name that a build would give it, as it is the same image.
    const env = { ...process.env, SANDBOX_HOME: join(root, 'state') };
    const image = execFileSync(process.execPath, [BIN, 'image'], {
      cwd: join(root, 'run'),
      env,
      encoding: 'utf8',
    }).trim();
    await once((await podman.loadImage(await docker.getImage(image).get())).resume(), 'end');
  });

  afterAll(async () => {
    // The service starts itself again inside its user namespace, so the whole group is signalled.
    process.kill(-service.pid);
    if (service.exitCode === null) await once(service, 'exit');
    // Podman leaves this process to hold its namespaces.
    process.kill(Number(readFileSync(join(root, 'run/libpod/tmp/pause.pid'), 'utf8')), 'SIGKILL');
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  });

  const env = () => ({ ...user.env(), DOCKER_HOST: `unix://${root}/podman.sock` });
  isolationSuite('docker', { ...user, env }, { canLimit: false });
});
