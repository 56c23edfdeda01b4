import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import * as v from 'valibot';
import { hasCode, messageOf } from '../../common/errors.js';
import { readCache } from '../../common/stored.js';
import { printable } from '../../common/text.js';
import type { Host } from '../../host/host.js';

export type Endpoint = { socket: string } | { problem: string };

const Config = v.object({ currentContext: v.optional(v.string()) });
const Context = v.object({ Endpoints: v.object({ docker: v.object({ Host: v.string() }) }) });

function contextHost({ env, home }: Host): { name: string; host: string } | undefined {
  const directory = env.DOCKER_CONFIG || join(home, '.docker');
  // These hold registry passwords, so a parser's own message must not be logged.
  const name = env.DOCKER_CONTEXT || readCache(join(directory, 'config.json'), Config)?.currentContext;
  if (!name || name === 'default') return undefined;
  const meta = join(directory, 'contexts/meta', createHash('sha256').update(name).digest('hex'), 'meta.json');
  const host = readCache(meta, Context)?.Endpoints.docker.Host;
  return host === undefined ? undefined : { name, host };
}

function usualSockets({ env, home }: Host): string[] {
  const { XDG_RUNTIME_DIR } = env;
  const rootless = XDG_RUNTIME_DIR
    ? ['docker.sock', 'podman/podman.sock'].map((name) => join(XDG_RUNTIME_DIR, name))
    : [];
  return ['/var/run/docker.sock', join(home, '.docker/run/docker.sock'), ...rootless];
}

export function explainSocketError(error: unknown, socket: string): string {
  if (hasCode(error, 'EACCES', 'EPERM')) {
    return (
      `this user may not open Docker's socket, ${socket}. Use rootless Docker or Podman, or join the socket's group ` +
      '(`sudo usermod -aG docker $USER`, then log in again), which is as good as being root.'
    );
  }
  if (hasCode(error, 'ENOENT', 'ECONNREFUSED')) {
    return `no Docker daemon listens on ${socket}. Start it (\`sudo systemctl start docker\`, or open Docker Desktop).`;
  }
  return `Docker's socket, ${socket}, failed: ${messageOf(error)}`;
}

function tryConnecting(socket: string): Promise<Endpoint> {
  return new Promise((resolve) => {
    const connection = connect(socket, () => {
      connection.destroy();
      resolve({ socket });
    }).on('error', (error) => resolve({ problem: explainSocketError(error, printable(socket)) }));
  });
}

/** The local daemon's socket, found as the docker command finds it, or why there is none. */
export async function findEndpoint(host: Host): Promise<Endpoint> {
  const context = host.env.DOCKER_HOST ? undefined : contextHost(host);
  const named = host.env.DOCKER_HOST || context?.host;
  if (named && !named.startsWith('unix://')) {
    const [source, fix] = context
      ? [`the Docker context "${context.name}"`, 'Run `docker context use default`']
      : ['DOCKER_HOST', 'Unset it, or point it at a unix:// socket'];
    const address = named.replace(/\/\/.*@/, '//');
    return {
      problem: printable(
        `${source} names a remote daemon (${address}), which cannot mount this machine's files. ${fix}.`,
      ),
    };
  }
  const present = named ? [named.slice('unix://'.length)] : usualSockets(host).filter((socket) => existsSync(socket));
  const answers = await Promise.all(present.map((socket) => tryConnecting(socket || '/var/run/docker.sock')));
  const absent = { problem: 'no Docker daemon is running. Install Docker or Podman, and start it.' };
  return answers.find((answer) => 'socket' in answer) ?? answers[0] ?? absent;
}
