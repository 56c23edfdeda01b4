// Adds the user's credentials to requests on their way out, so that none is ever inside.
import { once } from 'node:events';
import { Agent, request, type ClientRequest, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { messageOf } from '../common/errors.js';
import { endToEnd, Refusal, relay } from './relay.js';
import { authorizationIn, type Route, type Send } from './route.js';

const CREDENTIAL_HEADERS = ['authorization', 'x-api-key', 'x-goog-api-key', 'api-key', 'cookie'];
/** A gateway in front of the model might route by these, and so take the key elsewhere. */
const ROUTING_HEADERS = ['forwarded', 'x-forwarded-host', 'x-original-url', 'x-rewrite-url'];
const RENEWAL_TIMEOUT_MS = 30_000;

export class Broker {
  private readonly pools = new Map<string, Agent>();

  constructor(
    private readonly routes: Route[],
    private readonly open: (upstream: URL) => Promise<Socket>,
  ) {}

  /** `url` is already normalised, so `..` has been resolved before a route is chosen. */
  async serve(url: URL, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const route = this.routes.find(({ name }) => `${url.pathname}/`.startsWith(`/${name}/`));
    if (route === undefined) throw new Refusal(404, 'nothing is brokered at this path');
    const rest = url.pathname.slice(route.name.length + 1);
    // TRACE echoes the key, and some servers decode an escaped `../` into a way out of the base path.
    const leavesBasePath = /\.\.|%2e/i.test(rest);
    if (incoming.method === 'TRACE' || leavesBasePath || route.permits?.(rest) === false) {
      throw new Refusal(403, `the credential for ${route.upstream.host} is not lent to this request`);
    }
    const { upstream } = route;
    const query = [upstream.search, url.search].filter(Boolean).map((search) => search.slice(1));
    const path = (upstream.pathname.replace(/\/$/, '') + rest || '/') + (query.length > 0 ? `?${query.join('&')}` : '');
    const credentials = await route.credentials?.(this.send);
    const authorization = authorizationIn(upstream);
    const headers = {
      ...endToEnd(incoming.headers, [...ROUTING_HEADERS, ...(credentials ? CREDENTIAL_HEADERS : [])]),
      ...(authorization && { authorization }),
      ...credentials,
    };
    await relay(incoming, response, this.request(upstream, incoming.method, path, headers)).catch((error) => {
      throw new Refusal(502, `cannot reach ${upstream.host}: ${messageOf(error)}`);
    });
  }

  private readonly send: Send = async (url, body) => {
    const sent = this.request(url, 'POST', url.pathname, { 'content-type': 'application/json' });
    sent.setTimeout(RENEWAL_TIMEOUT_MS, () => sent.destroy(new Error(`${url.host} did not answer`)));
    const [answer] = (await once(sent.end(JSON.stringify(body)), 'response')) as [IncomingMessage];
    return { status: answer.statusCode ?? 502, text: await text(answer) };
  };

  private request(upstream: URL, method: string | undefined, path: string, headers: object): ClientRequest {
    return request({ agent: this.pool(upstream), method, path, headers: { ...headers, host: upstream.host } });
  }

  /** Connections are kept, so that a turn does not pay for a TLS handshake. */
  private pool(upstream: URL): Agent {
    let pool = this.pools.get(upstream.origin);
    if (pool === undefined) {
      pool = Object.assign(new Agent({ keepAlive: true }), {
        createConnection: (_options: unknown, done: (error: Error | null, socket?: Socket) => void) =>
          // An idle connection must close when its server does, or the next request would be sent into it.
          void this.open(upstream).then((socket) => done(null, Object.assign(socket, { allowHalfOpen: false })), done),
      });
      this.pools.set(upstream.origin, pool);
    }
    return pool;
  }
}
