// Named streams and calls, over a multiplexed transport.
import type { Duplex } from 'node:stream';
import * as v from 'valibot';
import { ignoring } from '../common/debug.js';
import { messageOf, SandboxError } from '../common/errors.js';
import { checked, jsonFrame, jsonOf, MAX_FRAME_BYTES, readFrames, type Frame } from './frames.js';
import { Mux } from './mux.js';

export type Frames = AsyncGenerator<Frame, void>;

export interface Link {
  /** A stream of raw bytes. */
  open(path: string): Duplex;
  /** Sends one message and waits for one. */
  call(name: string, params?: unknown): Promise<unknown>;
  /** Resolves when the link has ended, with the error if one ended it. */
  closed: Promise<unknown>;
  close(): void;
}

/** `argument` is what follows the handler's name in the path. */
export type StreamHandler = (stream: Duplex, argument: string) => void | Promise<void>;

export async function nextMessage(frames: Frames): Promise<unknown> {
  const next = await frames.next().catch(ignoring('a stream that breaks has ended too'));
  if (!next?.value) throw new SandboxError('the session has ended');
  return jsonOf(next.value);
}

const replySchema = v.object({ result: v.optional(v.unknown()), error: v.optional(v.string()) });

export function connectLink(transport: Duplex): Link {
  const mux = new Mux(transport);
  async function call(name: string, params?: unknown): Promise<unknown> {
    const request = jsonFrame(params);
    if (request.length > MAX_FRAME_BYTES) throw new SandboxError('the request is too large to send to the session.');
    const stream = mux.open(name).end(request);
    const reply = checked(replySchema, await nextMessage(readFrames(stream)));
    stream.destroy();
    if (reply.error !== undefined) throw new SandboxError(reply.error);
    return reply.result;
  }
  return { open: (path) => mux.open(path), call, closed: mux.closed, close: () => mux.close() };
}

/** The server's side of `Link.call`. */
export function answering<Params>(work: (params: Params) => unknown): StreamHandler {
  return async (stream) => {
    const frames = readFrames(stream);
    const params = (await nextMessage(frames)) as Params;
    await frames.return();
    stream.resume();
    try {
      stream.end(jsonFrame({ result: await work(params) }));
    } catch (error) {
      stream.end(jsonFrame({ error: messageOf(error) }));
    }
  };
}

/** Resolves when the client has gone. */
export function serveLink(transport: Duplex, handlers: Record<string, StreamHandler>): Promise<unknown> {
  return new Mux(transport, async (stream, path) => {
    const [name = '', argument = ''] = path.split('/');
    try {
      if (!Object.hasOwn(handlers, name)) throw new Error('no such handler');
      await handlers[name]?.(stream, argument);
    } catch (error) {
      ignoring('the client sees its stream cut off')(error);
      stream.destroy();
    }
  }).closed;
}
