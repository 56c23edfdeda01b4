// Compose fixes a container's mounts before any session. So a session starts by having the supervisor check them.
import type { Socket } from 'node:net';
import { Duplex, PassThrough } from 'node:stream';
import { jsonFrame, readFrames } from '../channel/frames.js';
import { nextMessage } from '../channel/link.js';
import { ignoring } from '../common/debug.js';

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

/**
 * The socket as a stream that a session may destroy without closing the socket itself. Only dev closes that, once it
 * has killed every process, which is how the keeper knows that none runs.
 */
export function sessionStream(socket: Socket): Duplex {
  const [readable, writable] = [new PassThrough(), new PassThrough()];
  socket.pipe(readable);
  socket.on('close', () => {
    if (!readable.writableEnded) readable.end();
  });
  // Unread data would keep the socket from closing.
  readable.on('close', () => socket.resume());
  writable.pipe(socket, { end: false });
  return Duplex.from({ readable, writable }).on('error', ignoring('whoever reads the stream sees it end'));
}

/** Both sides go by this, or one would serve while the other waits for a restart. */
export const isFit = ({ unmet, unsafe }: MountReport): boolean => unmet.length + unsafe.length === 0;
