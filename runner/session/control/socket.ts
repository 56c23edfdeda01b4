// A live session's socket, by which other `sandbox` commands reach it. It lies in our state, which no container sees.
import { closeSync, openSync } from 'node:fs';
import { sessionPath } from '../../state/sessions.js';

export interface PendingApproval {
  id: string;
  /** A command that is held, a host that is not allowed, or a secret file that has lost its mask. */
  kind: 'command' | 'host' | 'file';
  subject: string;
  cwd?: string;
  /** The commands above it, nearest first. */
  parents: string[];
  reason: string;
  rule: string | null;
  /** ISO 8601. */
  since: string;
}

export type ApprovalAnswer = 'once' | 'session' | 'always' | 'deny';

export interface SessionStatus {
  approvals: PendingApproval[];
}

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
