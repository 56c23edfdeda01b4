import type { IncomingMessage, ServerResponse } from 'node:http';
import * as v from 'valibot';
import { messageOf } from '../common/errors.js';
import { formatBytes } from '../common/text.js';

const MAX_BODY_BYTES = 1 << 20;
/** We keep discarding an oversized body this long, because a client that is cut off in mid-upload never sees our error. */
const DRAIN_MS = 500;

// Trusted types make every string-to-markup call in the page throw.
const CONTENT_POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
  "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

/** A request that we refuse, and the status that says why. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly headers: Record<string, string> = {},
  ) {
    super(message);
  }
}

export class Reply {
  constructor(
    readonly type: string,
    readonly body: string | Buffer,
    readonly status = 200,
    readonly headers: Record<string, string> = {},
  ) {}

  static json(value: unknown, status?: number, headers?: Record<string, string>): Reply {
    return new Reply('application/json', `${JSON.stringify(value)}\n`, status, headers);
  }

  send(response: ServerResponse): void {
    response.writeHead(this.status, {
      'Content-Type': `${this.type}; charset=utf-8`,
      'Content-Length': Buffer.byteLength(this.body),
      'Content-Security-Policy': CONTENT_POLICY,
      'Cross-Origin-Resource-Policy': 'same-origin',
      'Cross-Origin-Opener-Policy': 'same-origin',
      'X-Content-Type-Options': 'nosniff',
      'Cache-Control': 'no-store',
      ...this.headers,
    });
    response.end(this.body);
  }
}

export interface Route {
  method: 'GET' | 'POST';
  /** Returns a Reply, or a value to send as JSON. */
  handle(request: IncomingMessage, query: Record<string, string>): unknown;
}

export type Routes = Record<string, Route>;

function readBody(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    const refuse = (): void => reject(new HttpError(413, `the body is over ${formatBytes(MAX_BODY_BYTES)}.`));
    let isOver = false;
    const limit = (size: number): void => {
      if (isOver || !(size > MAX_BODY_BYTES)) return;
      isOver = true;
      setTimeout(refuse, DRAIN_MS).unref();
    };
    limit(Number(request.headers['content-length']));
    request.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      limit(bytes);
      if (!isOver) chunks.push(chunk);
    });
    request.on('end', () => (isOver ? refuse() : resolve(Buffer.concat(chunks)))).on('error', reject);
  });
}

export function validate<Schema extends v.GenericSchema>(schema: Schema, value: unknown): v.InferOutput<Schema> {
  const result = v.safeParse(schema, value, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  const field = v.getDotPath(issue);
  if (field === null) throw new HttpError(400, 'the body must be a JSON object.');
  throw new HttpError(400, issue.input === undefined ? `${field} is missing.` : `${field}: ${issue.message}`);
}

export async function readJsonBody(request: IncomingMessage): Promise<unknown> {
  const text = new TextDecoder().decode(await readBody(request));
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new HttpError(400, `the body is not JSON: ${messageOf(error)}`);
  }
}
