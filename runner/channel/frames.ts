import type { Readable } from 'node:stream';
import * as v from 'valibot';
import { SandboxError } from '../common/errors.js';

/**
 * A frame is its kind in one byte, its length in four, and its bytes. The kinds from `open` on are the multiplexer's,
 * and make streams out of one transport. The first four are sent within those streams.
 */
const KINDS = ['json', 'stdin', 'stdout', 'stderr', 'open', 'data', 'credit', 'end', 'reset'] as const;
export type Kind = (typeof KINDS)[number];

export interface Frame {
  kind: Kind;
  bytes: Buffer;
}

const HEADER_BYTES = 5;
/** Above the largest argument list that Linux takes, even when escaped as JSON. */
export const MAX_FRAME_BYTES = 48 << 20;

export function frame(kind: Kind, ...parts: Buffer[]): Buffer {
  const whole = Buffer.concat([Buffer.allocUnsafe(HEADER_BYTES), ...parts]);
  whole.writeUInt8(KINDS.indexOf(kind));
  whole.writeUInt32BE(whole.length - HEADER_BYTES, 1);
  return whole;
}

export function jsonFrame(value: unknown): Buffer {
  return frame('json', Buffer.from(JSON.stringify(value ?? null)));
}

export function malformed(what: string): SandboxError {
  return new SandboxError(`the channel carried ${what}`);
}

/** A message as its schema reads it. The error quotes none of it, since it may hold secrets. */
export function checked<T>(schema: v.GenericSchema<unknown, T>, message: unknown): T {
  const result = v.safeParse(schema, message, { abortEarly: true });
  if (!result.success) throw malformed('a message of an unknown form');
  return result.output;
}

export function jsonOf({ kind, bytes }: Frame): unknown {
  const notJson = 'a message that is not JSON';
  if (kind !== 'json') throw malformed(notJson);
  try {
    return JSON.parse(bytes.toString());
  } catch {
    // The parser's own error quotes the message, which may hold secrets.
    throw malformed(notJson);
  }
}

/** Reads no further than its consumer has come, so back-pressure carries through. */
export async function* readFrames(stream: Readable, maxBytes = MAX_FRAME_BYTES): AsyncGenerator<Frame, void> {
  let chunks: Buffer[] = [];
  let held = 0;
  let needed = HEADER_BYTES;
  for await (const chunk of stream.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    held += chunk.length;
    if (held < needed) continue;
    let rest = chunks.length === 1 ? chunk : Buffer.concat(chunks);
    for (needed = HEADER_BYTES; rest.length >= HEADER_BYTES; needed = HEADER_BYTES) {
      const kind = KINDS[rest.readUInt8()];
      needed += rest.readUInt32BE(1);
      if (kind === undefined) throw malformed('a frame of an unknown kind');
      if (needed > HEADER_BYTES + maxBytes) throw malformed('a frame over the size limit');
      if (rest.length < needed) break;
      yield { kind, bytes: rest.subarray(HEADER_BYTES, needed) };
      rest = rest.subarray(needed);
    }
    held = rest.length;
    chunks = held > 0 ? [rest] : [];
  }
}
