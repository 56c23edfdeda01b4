// Passes one HTTP exchange on, streaming both ways.
import type { ClientRequest, IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import { pipeline, type Duplex } from 'node:stream';
import { ignoring } from '../common/debug.js';
import { messageOf } from '../common/errors.js';

// Trailers are not passed on, and Node throws at a `Trailer` header on a body that is not chunked.
const HOP_BY_HOP = [
  'connection',
  'keep-alive',
  'proxy-authorization',
  'proxy-connection',
  'te',
  'trailer',
  'upgrade',
  'expect',
];

/** A request that ends at the gateway, and why. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/**
 * The headers to pass on. Those that `Connection` names are kept: a client could name `Content-Length`, and have its
 * body read upstream as a second request.
 */
export function endToEnd(headers: IncomingHttpHeaders, alsoWithout: string[] = []): IncomingHttpHeaders {
  const dropped = [...HOP_BY_HOP, ...alsoWithout];
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !dropped.includes(name)));
}

/** Many clients show only the status line, so it carries the whole reason. */
function statusLineFor(error: unknown): { status: number; reason: string } {
  const reason = `sandbox: ${messageOf(error)}`.replace(/[^ -~]/g, '?');
  return { status: error instanceof Refusal ? error.status : 502, reason };
}

export function refuseRequest(response: ServerResponse, error: unknown): void {
  const { status, reason } = statusLineFor(error);
  if (response.headersSent) response.destroy();
  else response.writeHead(status, reason, { 'content-type': 'text/plain' }).end(`${reason}\n`);
}

export function refuseSocket(socket: Duplex, error: unknown): void {
  const { status, reason } = statusLineFor(error);
  const headers = `content-type: text/plain\r\ncontent-length: ${reason.length + 1}\r\nconnection: close`;
  socket.resume().end(`HTTP/1.1 ${status} ${reason}\r\n${headers}\r\n\r\n${reason}\n`);
}

/** Resolves once the answer has begun, and rejects if it never does. A redirect is handed back, never followed. */
export function relay(request: IncomingMessage, response: ServerResponse, upstream: ClientRequest): Promise<void> {
  return new Promise((resolve, reject) => {
    // A client that gives up stops the model too.
    response.once('close', () => {
      if (!response.writableFinished) upstream.destroy();
    });
    upstream.on('error', reject).once('response', (answer) => {
      try {
        response.writeHead(answer.statusCode ?? 502, endToEnd(answer.headers, ['transfer-encoding'])).flushHeaders();
        pipeline(answer, response, (error) => {
          if (error) ignoring('the client sees the answer break off')(error);
        });
        resolve();
      } catch (error) {
        answer.destroy();
        reject(error);
      }
    });
    request.pipe(upstream);
  });
}
