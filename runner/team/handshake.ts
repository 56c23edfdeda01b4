// Compose fixes a container's mounts before any session. So a session starts by having the supervisor check them.
import type { Socket } from 'node:net';
import { Duplex, PassThrough } from 'node:stream';
import { jsonFrame, readFrames } from '../channel/frames.js';
import { nextMessage } from '../channel/link.js';

export interface ExpectedMount {
  target: string;
  writable: boolean;
  /** The device and inode of what must be seen there. Without it, a tmpfs. */
  identity?: string;
}

export interface MountReport {
  /** Targets that are not as expected. */
  unmet: string[];
  /** What else is wrong with the container, in words. */
  unsafe: string[];
  /** What Compose has set. One that is missing has no limit. */
  limits: { memoryBytes?: number; cpus?: number; processes?: number };
}

export function send(socket: Socket, message: ExpectedMount[] | MountReport): void {
  socket.write(jsonFrame(message));
}

/** The two sides take turns, so nothing that follows the message is read with it. */
export async function receive(socket: Socket): Promise<unknown> {
  const frames = readFrames(socket);
  return nextMessage(frames).finally(() => frames.return());
}

/** A stream that a link may destroy while the socket stays open: its closing means that no process runs any more. */
export function shield(socket: Socket): Duplex {
  const [readable, writable] = [new PassThrough(), new PassThrough()];
  socket.on('close', () => readable.writableEnded || readable.end()).pipe(readable);
  readable.on('close', () => socket.resume());
  writable.pipe(socket, { end: false });
  return Duplex.from({ readable, writable }).on('error', () => {});
}
