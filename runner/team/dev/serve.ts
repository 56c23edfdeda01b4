// The `dev` service: one session after another, with nothing left running in between.
import { once } from 'node:events';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ignoring } from '../../common/debug.js';
import { receive, send, sessionStream, type ExpectedMount, isFit } from '../handshake.js';
import { hasCode, SandboxError } from '../../common/errors.js';
import { isWithin } from '../../common/files.js';
import { TEAM } from '../paths.js';
import { sendSignal } from '../../supervisor/linux/init.js';
import { otherProcesses } from '../../supervisor/linux/processes.js';
import { Supervisor } from '../../supervisor/supervise.js';
import { inspectContainer, inspectMounts, listMounts } from './inspect.js';

const POLL_MS = 50;
const SCRATCH = ['/tmp', '/var/tmp', '/dev/shm'];

/** The keeper listens only while a session starts, and then no process runs here that could connect in our place. */
async function nextSession(): Promise<Socket> {
  for (;;) {
    const socket = connect({ path: TEAM.socket, allowHalfOpen: true });
    try {
      await once(socket, 'connect');
      return socket.on('error', ignoring('the socket then closes, which ends the session'));
    } catch (error) {
      // These two are the usual answer between sessions, and would flood the log.
      if (!hasCode(error, 'ENOENT', 'ECONNREFUSED')) ignoring('dev tries again')(error);
    }
    await sleep(POLL_MS);
  }
}

async function killAll(): Promise<void> {
  while (otherProcesses().some(({ state }) => state !== 'Z')) {
    sendSignal(-1, 'SIGKILL');
    await sleep(2);
  }
}

/** Empties the temporary directories, but for what is mounted in them. If this fails we exit, and the restart gives a clean container. */
function clearScratch(): void {
  const mounted = listMounts().map(({ target }) => target);
  function clear(directory: string): void {
    for (const path of readdirSync(directory).map((name) => join(directory, name))) {
      if (!mounted.some((target) => isWithin(target, path))) rmSync(path, { recursive: true, force: true });
      else if (!mounted.includes(path)) clear(path);
    }
  }
  SCRATCH.forEach(clear);
  writeFileSync(TEAM.healthy, '');
}

/** Returns when the container must restart, which is what renews a mount whose file the host has replaced. */
export async function serveSessions(): Promise<void> {
  const unsafe = inspectContainer();
  if (unsafe.length > 0)
    throw new SandboxError(`the dev service is unsafe, and will not start:\n  ${unsafe.join('\n  ')}`);
  const supervisor = new Supervisor();
  for (;;) {
    clearScratch();
    const socket = await nextSession();
    const report = inspectMounts((await receive(socket)) as ExpectedMount[]);
    send(socket, report);
    if (!isFit(report)) {
      await once(socket.end(), 'finish');
      return;
    }
    await supervisor.serve(sessionStream(socket));
    await killAll();
    socket.destroy();
  }
}
