// The one way out of a session: an HTTP proxy for allowed hosts, and the broker. Loaded at the first connection.
import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { createServer, request, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { NetworkEntry } from '../audit/entry.js';
import { ignoring } from '../common/debug.js';
import { messageOf } from '../common/errors.js';
import { HostAdmission, type AskHost, type HostLists } from './admission.js';
import { Broker } from './broker.js';
import type { ProxyChooser } from './corporate-proxy.js';
import { Dialer, proxyHeaders } from './dialer.js';
import { endpointOf, formatEndpoint, GATEWAY_URL, parseEndpoint, parseHttpUrl, type Endpoint } from './endpoint.js';
import { endToEnd, Refusal, refuseRequest, refuseSocket, relay } from './relay.js';
import type { Route } from './route.js';
import { splice } from '../common/splice.js';

export type Decision = Pick<NetworkEntry, 'action' | 'host' | 'port' | 'reason' | 'outcome'>;

export interface GatewayOptions {
  lists: HostLists;
  routes: Route[];
  ask: AskHost;
  proxyFor: ProxyChooser;
  caBundle?: string;
  audit(decision: Decision): void;
  /** Tells the user of a failure that the program inside may not explain. */
  warn(message: string): void;
}

/** How to get to a host that has been let through: by the host's proxy, or at addresses that were checked. */
interface NextHop {
  proxy?: URL;
  addresses: LookupAddress[];
}

/** apt, which pipelines the most, sends ten requests ahead. */
const MAX_PIPELINED = 100;

function abortsOn(source: Duplex | ServerResponse, ...events: string[]): AbortSignal {
  const controller = new AbortController();
  for (const event of events) source.once(event, () => controller.abort());
  return controller.signal;
}

export class Gateway {
  private readonly dialer: Dialer;
  private readonly hosts: HostAdmission;
  private readonly broker: Broker;
  private readonly server: Server;
  /** How many requests of each connection wait for their turn. */
  private readonly queued = new WeakMap<Duplex, number>();

  constructor(private readonly options: GatewayOptions) {
    this.dialer = new Dialer(options.caBundle);
    this.hosts = new HostAdmission(options.lists, options.ask);
    this.broker = new Broker(options.routes, (upstream) => this.openUpstream(upstream));
    this.server = createServer({ requestTimeout: 0, keepAliveTimeout: 0, requireHostHeader: false })
      .on('request', (incoming, response) => {
        const serve = (): void => void this.serve(incoming, response).catch((error) => refuseRequest(response, error));
        if (response.socket) return serve();
        // Pipelined requests are served one at a time, or one connection inside could open any number outside.
        const { socket } = incoming;
        if (this.countQueued(socket, 1) > MAX_PIPELINED) socket.destroy();
        response.once('socket', () => {
          this.countQueued(socket, -1);
          process.nextTick(serve);
        });
      })
      .on('connect', (incoming, socket, head) => {
        socket.unshift(head);
        this.tunnel(incoming.url ?? '', socket).catch((error) => refuseSocket(socket, error));
      })
      // 426 makes a model client fall back to HTTP.
      .on('upgrade', (_incoming, socket) => refuseSocket(socket, new Refusal(426, 'WebSockets need CONNECT')));
  }

  /** Serves a connection that was made to the gateway's port inside. */
  accept(socket: Duplex): void {
    this.server.emit('connection', socket);
  }

  /** Joins a connection to a service that the user named in full. */
  async forward(socket: Duplex, target: Endpoint): Promise<void> {
    try {
      this.options.audit({ ...target, action: 'allow', reason: 'a forwarded port' });
      splice(socket, await this.dialer.direct(target));
    } catch (error) {
      socket.destroy();
      this.options.warn(`cannot reach ${formatEndpoint(target)}: ${messageOf(error)}`);
    }
  }

  close(): void {
    this.dialer.close();
  }

  private countQueued(socket: Duplex, change: number): number {
    const count = (this.queued.get(socket) ?? 0) + change;
    this.queued.set(socket, count);
    return count;
  }

  private async tunnel(authority: string, socket: Duplex): Promise<void> {
    const target = parseEndpoint(authority);
    if (target === undefined) throw new Refusal(400, 'CONNECT takes HOST:PORT');
    if (`http://${formatEndpoint(target)}` === GATEWAY_URL) {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      return this.accept(socket);
    }
    const upstream = await this.reach(target, false, abortsOn(socket, 'close', 'end'), ({ proxy, addresses }) =>
      proxy ? this.dialer.tunnel(proxy, target) : this.dialer.direct(target, addresses),
    );
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    splice(socket, upstream);
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url: asked = '', method } = incoming;
    const url = parseHttpUrl(asked.startsWith('/') ? GATEWAY_URL + asked : asked);
    if (url === undefined) throw new Refusal(400, 'the proxy takes http:// and https:// URLs, and CONNECT');
    if (url.origin === GATEWAY_URL) return this.broker.serve(url, incoming, response);

    const target = endpointOf(url);
    const plain = url.protocol === 'http:';
    let path = url.pathname + url.search;
    // The URL is what was judged, so it overrules a Host header that names another site on the same server.
    const headers = { ...endToEnd(incoming.headers), host: url.host };
    const socket = await this.reach(target, plain, abortsOn(response, 'close'), (hop) => {
      if (!hop.proxy || !plain) return this.openOrigin(url, hop);
      path = url.origin + path;
      Object.assign(headers, proxyHeaders(hop.proxy));
      return this.dialer.toProxy(hop.proxy);
    });
    if (response.destroyed) return void socket.destroy();
    response.once('close', () => socket.destroy());
    await relay(incoming, response, request({ method, path, headers, createConnection: () => socket }));
  }

  /** Judges a host and then its addresses, records the decision, and only then calls `open`. */
  private async reach(
    target: Endpoint,
    plain: boolean,
    clientGone: AbortSignal,
    open: (hop: NextHop) => Promise<Socket>,
  ): Promise<Socket> {
    const { audit, warn, proxyFor } = this.options;
    const admission = await this.hosts.admit(target, clientGone);
    const { ground, reason, outcome } = admission;
    const refusal = (why: string): Refusal => {
      audit({ ...target, action: 'block', reason: why, outcome });
      if (ground !== 'unneeded' && (outcome === undefined || outcome === 'unattended' || outcome === 'approved')) {
        warn(why.replace('The user can allow', 'Allow'));
      }
      return new Refusal(403, why);
    };
    if (ground === 'refused' || ground === 'unneeded') throw refusal(reason);
    try {
      const proxy = proxyFor(target, plain);
      // Behind a proxy, outside names often do not resolve here, and it is the proxy that connects.
      const resolved = proxy && ground === 'built-in' ? Promise.resolve([]) : lookup(target.host, { all: true });
      const found = (await (proxy ? resolved.catch(ignoring('the proxy resolves the name')) : resolved)) ?? [];
      const objections = found.map(({ address }) => this.hosts.objectionTo(address, target, admission));
      const addresses = found.filter((_, index) => objections[index] === undefined);
      const objection = objections.find(Boolean);
      if (objection && (proxy || addresses.length === 0)) throw refusal(objection);
      audit({ ...target, action: 'allow', reason, outcome });
      return await open({ proxy, addresses });
    } catch (error) {
      if (error instanceof Refusal) throw error;
      throw new Refusal(502, `cannot reach ${formatEndpoint(target)}: ${messageOf(error)}`);
    }
  }

  private async openOrigin(url: URL, { proxy, addresses }: Partial<NextHop>): Promise<Socket> {
    const target = endpointOf(url);
    const socket = await (proxy ? this.dialer.tunnel(proxy, target) : this.dialer.direct(target, addresses));
    return url.protocol === 'https:' ? this.dialer.secure(socket, target.host) : socket;
  }

  /** A route's upstream comes from the user's own settings, so it is not judged. */
  private async openUpstream(url: URL): Promise<Socket> {
    const target = endpointOf(url);
    this.options.audit({ ...target, action: 'allow', reason: 'through the broker' });
    return this.openOrigin(url, { proxy: this.options.proxyFor(target, url.protocol === 'http:') });
  }
}
