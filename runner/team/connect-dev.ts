// The keeper's side of the handshake: takes dev's connection, and refuses a dev that is not mounted as planned.
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { basename } from 'node:path';
import { debugCall, ignoring } from '../common/debug.js';
import { messageOf, SandboxError } from '../common/errors.js';
import { listSome, printable } from '../common/text.js';
import type { Expectation } from './expectations.js';
import { type MountReport, receive, send, isFit } from './handshake.js';
import { UP } from './keeper.js';
import { updateOverride } from './override.js';
import { TEAM } from './paths.js';
import { OVERRIDE_FILES } from './team-files.js';

const CONNECT_TIMEOUT_MS = 30_000;

interface Dev {
  socket: Socket;
  report: MountReport;
}

/** Takes one connection. The listening socket is gone before any command starts. */
async function acceptDev(): Promise<Socket> {
  const logEnd = debugCall(() => 'compose wait for dev');
  rmSync(TEAM.socket, { force: true });
  const server = createServer({ allowHalfOpen: false }).listen(TEAM.socket);
  try {
    const [socket] = (await once(server, 'connection', { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) })) as [
      Socket,
    ];
    logEnd('connected');
    return socket.on('error', ignoring('the socket then closes, which ends the session'));
  } catch (error) {
    logEnd(messageOf(error));
    throw new SandboxError('the dev service does not answer. `docker compose logs dev` says why.');
  } finally {
    server.close();
  }
}

async function askDev(expected: Expectation[]): Promise<Dev> {
  const socket = await acceptDev();
  const logEnd = debugCall(() => `compose check ${expected.length} mounts`);
  send(socket, expected);
  const report = (await receive(socket)) as MountReport;
  logEnd(`${report.unmet.length} unmet, ${report.unsafe.length} unsafe`);
  return { socket, report };
}

/** Brings the override file up to date. If that changed it, only a restart applies it, so the session cannot start. */
function requireCurrentOverride(expected: Expectation[], unmet: string[], why: string): void {
  const logEnd = debugCall(() => 'compose update the override file');
  const rewritten = updateOverride(expected, unmet);
  logEnd(rewritten ? 'rewritten' : 'unchanged');
  if (rewritten) throw new SandboxError(`this checkout ${why}. ${rewritten} is now up to date: run \`${UP}\` again.`);
}

function refuse(expected: Expectation[], { unmet, unsafe }: MountReport): never {
  const names = listSome(unmet.map((target) => target.replace(`${TEAM.project}/`, '')));
  requireCurrentOverride(expected, unmet, `needs a mount to protect ${names}`);
  if (unsafe.length === 0 && unmet.some((target) => OVERRIDE_FILES.includes(basename(target)))) {
    throw new SandboxError(`dev was started before its override file was written. Run \`${UP}\`.`);
  }
  const faults = [...unsafe, ...(names ? [`these are not mounted as they must be: ${names}`] : [])].map(printable);
  throw new SandboxError(
    `nothing ran, as the dev service is unsafe: ${faults.join('; ')}. Mend compose.yaml, and run \`${UP}\`.`,
  );
}

export async function connectDev(expected: Expectation[]): Promise<Dev> {
  // First, as dev could not restart with the mount of a file that is gone.
  requireCurrentOverride(expected, [], 'no longer needs one of its mounts');
  const first = await askDev(expected);
  if (isFit(first.report)) return first;
  // dev restarts after a bad report, which renews the mount of a file that `git pull` has replaced. So ask once more.
  const second = await askDev(expected).finally(() => first.socket.destroy());
  if (isFit(second.report)) return second;
  second.socket.destroy();
  return refuse(expected, second.report);
}
