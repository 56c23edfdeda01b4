import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { commandHandlers, type CommandRequest } from '../../channel/command.js';
import { jsonFrame } from '../../channel/frames.js';
import { answering, serveLink, type StreamHandler } from '../../channel/link.js';
import { SandboxError } from '../../common/errors.js';
import { sessionDirectory } from '../../state/sessions.js';
import type { Calls } from './client.js';
import { SOCKET_NAME, withSocketPath } from './socket.js';
import type { LiveSession } from '../live.js';

/** Time for a client to take the end of its command's output, once the session has ended. */
const LINGER_MS = 1000;

type Eventually<T> = T | Promise<T>;
type Answers = { [Name in keyof Calls]: (...params: Parameters<Calls[Name]>) => Eventually<ReturnType<Calls[Name]>> };

const over = (stream: Duplex): Promise<unknown> =>
  new Promise((resolve) => stream.on('end', resolve).on('close', resolve).resume());

/** A request can lie unread while we are suspended. If its sender has given up meanwhile, it must not be carried out. */
async function refuseIfAbandoned(client: Socket): Promise<void> {
  // The end of the connection is read one turn of the event loop after its last data.
  await setImmediate();
  await setImmediate();
  if (client.readableEnded || client.destroyed) throw new SandboxError('the request was given up');
}

function handlersFor(session: LiveSession, client: Socket): Record<string, StreamHandler> {
  const { approvals, checkpoints, container, network } = session.parts;
  const calls: Answers = {
    status: () => ({ approvals: approvals.pending() }),
    answer: ({ id, answer }) => approvals.answer(id, answer),
    checkpoint: (cause) => checkpoints.take(cause ?? undefined),
    sync: () => container.git.sync(),
    guards: () => container.guards(),
    holders: (watched) => container.inside.holders(watched),
    allow: (host) => network.allow(host),
    publish: (port) => network.publish(port),
    stop: () => session.requestStop(),
  };
  const handlerOf = (work: (params: never) => unknown): StreamHandler =>
    answering((params: never) => refuseIfAbandoned(client).then(() => work(params)));
  return {
    ...Object.fromEntries(Object.entries(calls).map(([name, work]) => [name, handlerOf(work)])),
    ...commandHandlers({
      async exec(request: CommandRequest, gone) {
        await refuseIfAbandoned(client);
        const command = session.start(request);
        void gone.then(() => command.signal('SIGKILL'));
        return command;
      },
      attach: (request: CommandRequest, gone) => session.screen.attach(request.terminal, gone),
    }),
    approvals(stream) {
      void over(stream).then(approvals.watch((pending) => stream.write(jsonFrame(pending))));
    },
    async freeze(stream) {
      const released = over(stream);
      await refuseIfAbandoned(client);
      await session.whileFrozen(() => {
        stream.write(jsonFrame('frozen'));
        return released;
      });
      stream.end(jsonFrame('thawed'));
    },
  };
}

/** Listens until the returned function is called. */
export async function serveControl(id: string, session: LiveSession): Promise<() => void> {
  const clients = new Set<Socket>();
  const server = createServer((socket) => {
    clients.add(socket);
    void serveLink(socket, handlersFor(session, socket)).then(() => clients.delete(socket));
  });
  await withSocketPath(id, (path) => once(server.listen(path), 'listening'));
  return () => {
    server.close();
    rmSync(join(sessionDirectory(id), SOCKET_NAME), { force: true });
    setTimeout(() => clients.forEach((socket) => socket.destroy()), LINGER_MS).unref();
  };
}
