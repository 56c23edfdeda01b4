// Runs in the keeper. The container is the `dev` service, which is already up, and takes one session at a time.
import { once } from 'node:events';
import { mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { basename, join } from 'node:path';
import { receive, send, shield, type MountReport } from './handshake.js';
import { SandboxError } from '../common/errors.js';
import type { Reporter } from '../common/reporter.js';
import { TEAM } from './paths.js';
import { listSome, printable } from '../common/text.js';
import { MEMBER_SETTINGS_NAME } from '../config/layers.js';
import { type Host, ourUser } from '../host/host.js';
import type { Container, ContainerPlan, Engine, EngineDriver, Toolchain } from '../engine/engine.js';
import { identityFiles } from '../engine/identity.js';
import { expectationOf, provide, STAGING, type Expectation } from './expectations.js';
import { checkLimits } from './limits.js';
import { keepOutOfGit, updateOverride } from './override.js';
import { OVERRIDE_FILES, teamFiles, teamMounts } from './team-files.js';
import { guardTeamFiles, markTeamFiles, refuseDoubted, type Marked } from './file-watch.js';

const DEV_PATIENCE_MS = 30_000;
const UP = 'docker compose up --detach --wait';

/** Whom both services run as. Files would otherwise get the wrong owner, or not be writable. */
export function teamUser(): Toolchain['user'] {
  const user = ourUser();
  const { uid, gid } = statSync(TEAM.project);
  if (uid === user.uid) return user;
  throw new SandboxError(
    `the project belongs to uid ${uid}, and this runs as ${user.uid}. Run: SANDBOX_USER=${uid}:${gid} ${UP}`,
  );
}

/** Takes one connection. The socket is gone before any command starts. */
async function acceptDev(): Promise<Socket> {
  rmSync(TEAM.socket, { force: true });
  const server = createServer({ allowHalfOpen: false }).listen(TEAM.socket);
  try {
    const [socket] = (await once(server, 'connection', { signal: AbortSignal.timeout(DEV_PATIENCE_MS) })) as [Socket];
    return socket.on('error', () => {});
  } catch {
    throw new SandboxError('the dev service does not answer. `docker compose logs dev` says why.');
  } finally {
    server.close();
  }
}

function renewOverride(expected: Expectation[], unmet: string[], why: string): void {
  const rewritten = updateOverride(expected, unmet);
  if (rewritten) throw new SandboxError(`this checkout ${why}. ${rewritten} is now up to date: run \`${UP}\` again.`);
}

async function checkedDev(
  expected: Expectation[],
  mayRetry = true,
): Promise<{ socket: Socket; limits: MountReport['limits'] }> {
  const socket = await acceptDev();
  send(socket, expected);
  const { unmet, unsafe, limits } = (await receive(socket)) as MountReport;
  const isFit = unmet.length + unsafe.length === 0;
  // It restarts after any refusal, which renews the mount of a file that `git pull` has replaced.
  if (!isFit && mayRetry) return checkedDev(expected, false).finally(() => socket.destroy());
  if (isFit) return { socket, limits };
  socket.destroy();
  const names = listSome(unmet.map((target) => target.replace(`${TEAM.project}/`, '')));
  renewOverride(expected, unmet, `needs a mount to protect ${names}`);
  if (unsafe.length === 0 && unmet.some((target) => OVERRIDE_FILES.includes(basename(target)))) {
    throw new SandboxError(`dev was started before its override file was written. Run \`${UP}\`.`);
  }
  const faults = [...unsafe, ...(names ? [`these are not mounted as they must be: ${names}`] : [])].map(printable);
  throw new SandboxError(
    `nothing ran, as the dev service is unsafe: ${faults.join('; ')}. Mend compose.yaml, and run \`${UP}\`.`,
  );
}

async function start(plan: ContainerPlan, marked: Marked, reporter: Reporter): Promise<Container> {
  const expected = plan.mounts.map(expectationOf);
  // First, as dev could not restart with the mount of a file that is gone.
  renewOverride(expected, [], 'no longer needs one of its mounts');
  const { socket, limits } = await checkedDev(expected);
  try {
    checkLimits(plan.limits, limits);
    let why = 'the dev service stopped or restarted';
    const release = guardTeamFiles(marked, {
      onSetAside: (names) => reporter.notice(`renamed ${names}: a session may not change the team's environment`),
      onReplaced: (reason) => ((why = reason), socket.end()),
    });
    const closed = new Promise((resolve) => socket.once('close', resolve)).then(release);
    return { stream: shield(socket), ended: closed.then(() => why), stop: () => (socket.end(), closed) };
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** The top repository's is a volume. A nested one's is mounted from the host, by way of the override file. */
function privateGitRoot(index: number): string {
  const root = index === 0 ? TEAM.volumes.git : join(STAGING, `private-${index}`);
  mkdirSync(root, { recursive: true });
  for (const name of readdirSync(root)) rmSync(join(root, name), { recursive: true, force: true });
  return root;
}

function composeEngine(host: Host): Engine {
  return {
    async prepare({ project, image, dockerfile }, reporter) {
      if (project !== TEAM.project) {
        throw new SandboxError(`the team environment runs only in ${TEAM.project}. Go there, and run again.`);
      }
      if (image ?? dockerfile)
        reporter.notice("the team's image comes from compose.yaml, so `image` and `dockerfile` do not apply");
      const user = teamUser();
      refuseDoubted(project);
      keepOutOfGit(MEMBER_SETTINGS_NAME);
      const guarded = await teamFiles(host, project);
      const marked = markTeamFiles(project, guarded);
      for (const [path, content] of Object.entries(identityFiles(user, TEAM.home, true)))
        provide(join(TEAM.shared, path), content);
      return {
        user,
        env: { PATH: `${TEAM.home}/.local/bin:${host.env.PATH}`, LANG: 'C.UTF-8', SHELL: '/bin/bash' },
        mounts: teamMounts(project, guarded),
        privateGitRoot,
        start: (plan) => start(plan, marked, reporter),
      };
    },
  };
}

export const driver: EngineDriver = {
  find: async ({ host }) => composeEngine(host),
  check: async () => ({ status: 'ok', detail: 'sessions run in dev, which is checked before each' }),
  howToInstall: (npmPackage) => `add ${npmPackage} to SANDBOX_AGENTS`,
};
