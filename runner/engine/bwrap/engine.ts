import { spawnSync } from 'node:child_process';
import { realpathSync, statSync } from 'node:fs';
import { attempt } from '../../common/debug.js';
import { SandboxError } from '../../common/errors.js';
import { printable } from '../../common/text.js';
import type { Host } from '../../host/host.js';
import { stateHome } from '../../state/home.js';
import type { Engine, Toolchain } from '../engine.js';
import { findProgram } from '../../host/programs.js';
import { isolationArguments, startContainer } from './container.js';
import { explain, NOT_INSTALLED, NOT_LINUX } from './diagnosis.js';
import { hostToolchain } from './host-toolchain.js';

/** Root is shown as an ordinary user, which agents insist on. Its files are still root's on the host. */
function userInside({ uid, gid }: Host): Toolchain['user'] {
  return { uid: uid || 1000, gid: gid || 1000 };
}

/** With no capabilities, root is a stranger to other users' files. */
function requireWritable(host: Host, project: string): void {
  const { uid, gid, mode } = statSync(project);
  if (host.uid !== 0 || uid === 0 || mode & (gid === host.gid ? 0o020 : 0o002)) return;
  throw new SandboxError(
    `${printable(project)} belongs to user ${uid}, and under bwrap root could not write to it. Run as that user, or use --engine docker.`,
  );
}

const real = (path: string): string =>
  attempt('a missing directory keeps its name', () => realpathSync.native(path)) ?? path;

export function bwrapEngine(host: Host, project?: string): Engine & { missing: string | undefined } {
  const isLinux = host.platform === 'linux';
  const program = isLinux ? findProgram('bwrap', host.env.PATH, project) : undefined;
  const whyMissing = isLinux ? NOT_INSTALLED : NOT_LINUX;
  const missing = program ? undefined : whyMissing;
  return {
    name: 'bwrap',
    missing,
    async probe() {
      if (!program) return missing;
      const trial = [...isolationArguments(userInside(host)), '/bin/sh', '-c', ':'];
      const { status, stderr, error } = spawnSync(program, trial, { encoding: 'utf8', env: {}, cwd: '/' });
      return status === 0 ? undefined : explain(error?.message ?? stderr.trim(), program);
    },
    async prepare(request) {
      if (!program) throw new SandboxError(missing);
      if (request.image ?? request.dockerfile) {
        throw new SandboxError(
          "bwrap runs the host's programs, and takes no image or Dockerfile. Use --engine docker.",
        );
      }
      requireWritable(host, request.project);
      const user = userInside(host);
      const toolchain = hostToolchain({
        project: request.project,
        home: real(host.home),
        state: real(stateHome()),
        env: host.env,
        programs: [process.execPath, ...(request.program ? [request.program] : [])],
      });
      return { ...toolchain, user, start: async (plan) => startContainer(host, program, user, plan) };
    },
  };
}
