// A live session's socket, by which other `sandbox` commands reach it. It lies in our state, which no container sees.
import { closeSync, openSync } from 'node:fs';
import { sessionPath } from '../../state/sessions.js';

export const SOCKET_NAME = 'control';
/** Of `sockaddr_un`, on macOS. */
const MAX_SOCKET_PATH = 103;

/** Gives `use` a path to the socket that is short enough, however deep the state directory lies. */
export async function withSocketPath<T>(id: string, use: (path: string) => Promise<T>): Promise<T> {
  const directory = sessionPath(id);
  const path = `${directory}/${SOCKET_NAME}`;
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH) return use(path);
  const fd = openSync(directory, 'r');
  return use(`/proc/self/fd/${fd}/${SOCKET_NAME}`).finally(() => closeSync(fd));
}
