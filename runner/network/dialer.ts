// Opens the host's outgoing connections, directly or through its corporate proxy.
import type { LookupAddress } from 'node:dns';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request, type IncomingMessage } from 'node:http';
import { connect, isIP, type LookupFunction, type Socket } from 'node:net';
import type { SecureContext } from 'node:tls';
import { SandboxError } from '../common/errors.js';
import { endpointOf, formatEndpoint, type Endpoint } from './endpoint.js';
import { authorizationIn } from './route.js';

const CONNECT_TIMEOUT_MS = 30_000;

/** Waits for a step of connecting, and frees the socket if that fails. */
async function withConnectTimeout<T>(socket: Socket, step: Promise<T>): Promise<T> {
  const timer = setTimeout(() => socket.destroy(new Error('the connection timed out')), CONNECT_TIMEOUT_MS);
  try {
    return await step;
  } catch (error) {
    socket.destroy();
    throw error instanceof AggregateError ? error.errors[0] : error;
  } finally {
    clearTimeout(timer);
  }
}

export function proxyHeaders(proxy: URL): Record<string, string> {
  const authorization = authorizationIn(proxy);
  return authorization ? { 'proxy-authorization': authorization } : {};
}

export class Dialer {
  private readonly sockets = new Set<Socket>();
  private closed = false;
  private context?: SecureContext;

  constructor(private readonly caBundle?: string) {}

  /** With `addresses`, only those are tried: a second look-up could give an answer that nobody has checked. */
  async direct(target: Endpoint, addresses?: LookupAddress[]): Promise<Socket> {
    const lookup: LookupFunction | undefined =
      addresses && ((_name, _options, done) => setImmediate(done, null, addresses));
    const options = { allowHalfOpen: true, noDelay: true, keepAlive: true, keepAliveInitialDelay: 30_000 };
    // Node drops an attempt when it starts the next, so its default of 250 ms fails on a slow link.
    const families = { autoSelectFamily: true, autoSelectFamilyAttemptTimeout: 1500 };
    const socket = this.track(connect({ ...target, ...options, ...families, lookup }));
    await withConnectTimeout(socket, once(socket, 'connect'));
    return socket;
  }

  async toProxy(proxy: URL): Promise<Socket> {
    const socket = await this.direct(endpointOf(proxy));
    return proxy.protocol === 'https:' ? this.secure(socket, endpointOf(proxy).host) : socket;
  }

  async tunnel(proxy: URL, target: Endpoint): Promise<Socket> {
    const socket = await this.toProxy(proxy);
    const path = formatEndpoint(target);
    const headers = { host: path, ...proxyHeaders(proxy) };
    const asked = request({ method: 'CONNECT', path, headers, createConnection: () => socket }).end();
    const [response, , head] = (await withConnectTimeout(socket, once(asked, 'connect'))) as [
      IncomingMessage,
      Socket,
      Buffer,
    ];
    if (response.statusCode !== 200) {
      socket.destroy();
      throw new SandboxError(`the host's proxy ${proxy.host} answered ${response.statusCode}`);
    }
    socket.unshift(head);
    return socket;
  }

  async secure(socket: Socket, host: string): Promise<Socket> {
    const tls = await import('node:tls');
    if (this.caBundle) this.context ??= tls.createSecureContext({ ca: readFileSync(this.caBundle) });
    const servername = isIP(host) ? undefined : host;
    const secured = this.track(tls.connect({ socket, host, servername, secureContext: this.context }));
    await withConnectTimeout(secured, once(secured, 'secureConnect'));
    return secured;
  }

  close(): void {
    this.closed = true;
    for (const socket of this.sockets) socket.destroy();
  }

  private track(socket: Socket): Socket {
    this.sockets.add(socket);
    socket.on('error', () => socket.destroy()).once('close', () => this.sockets.delete(socket));
    if (this.closed) socket.destroy(new Error('the session has ended'));
    return socket;
  }
}
