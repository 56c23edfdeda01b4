import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../runner/common/errors.js';
import { packageFile } from '../../runner/common/package-files.js';
import { driver as bwrap } from '../../runner/engine/bwrap/engine.js';
import { readHost } from '../../runner/host/host.js';
import { CACHE, ensureBaseImage, findDaemon } from './docker.js';

/** Builds the command and makes each engine ready, once for all test files. */
export default async function setUp({ provide }) {
  execFileSync('npm', ['run', '--silent', 'build'], { cwd: packageFile(), stdio: 'inherit' });
  // Tests that run as another user reach the private daemon's socket through it.
  mkdirSync(CACHE, { recursive: true });
  chmodSync(CACHE, 0o755);
  const { status, detail } = await bwrap.check({ host: readHost(), project: packageFile(), reporter: undefined });
  const unavailable = { bwrap: status === 'fail' ? detail : undefined, docker: undefined };
  const daemon = await findDaemon().catch((error) => void (unavailable.docker = messageOf(error)));
  try {
    if (daemon) {
      process.env.DOCKER_HOST = `unix://${daemon.socket}`;
      process.env.SANDBOX_BASE_IMAGE ||= (await ensureBaseImage(daemon.socket)) ?? '';
      // The reaper is an image from a registry, and the servers of a test use the host's network.
      process.env.TESTCONTAINERS_RYUK_DISABLED = 'true';
      process.env.TESTCONTAINERS_HOST_OVERRIDE = 'localhost';
      execFileSync(process.execPath, [packageFile('dist/sandbox.cjs'), 'image'], {
        cwd: packageFile('images'),
        env: { ...process.env, SANDBOX_HOME: join(CACHE, 'state'), XDG_CONFIG_HOME: join(CACHE, 'config') },
        stdio: ['ignore', 'ignore', 'inherit'],
      });
    }
  } catch (error) {
    await daemon?.stop?.();
    throw error;
  }
  for (const [engine, reason] of Object.entries(unavailable)) if (reason) console.warn(`No ${engine} tests: ${reason}`);
  provide('unavailable', unavailable);
  return async () => void (await daemon?.stop?.());
}
