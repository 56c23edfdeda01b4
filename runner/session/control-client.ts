import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { jsonOf, readFrames } from '../channel/frames.js';
import { connectLink, nextMessage, type Link } from '../channel/link.js';
import { hasCode, SandboxError } from '../common/errors.js';
import type { Holder, Watched } from '../common/holders.js';
import { printable } from '../common/text.js';
import type { Published } from '../network/network.js';
import type { Checkpoint } from '../snapshot/checkpoint-log.js';
import { findSession, isLive, listLiveSessions, readSession, type SessionRecord } from '../state/sessions.js';
import { withSocketPath, type ApprovalAnswer, type PendingApproval, type SessionStatus } from './control.js';
import type { Guard } from './guards.js';

export type { ApprovalAnswer, PendingApproval, SessionStatus };

/** What each call takes and gives. */
export interface Calls {
  status(): SessionStatus;
  /** False when no such question waits. */
  answer(params: { id: string; answer: ApprovalAnswer }): boolean;
  checkpoint(cause?: string): Checkpoint;
  /** Brings git's state in step with the host's. */
  sync(): void;
  guards(): Guard[];
  /** The processes inside that have these files open. */
  holders(watched: Watched[]): Holder[];
  allow(host: string): void;
  publish(port: string): Published;
  stop(): void;
}

/** A session that is suspended, or still takes its snapshot, must not hang a listing. */
const STATUS_PATIENCE_MS = 1000;
const RETRY_MS = 25;

export function findLiveSession(reference: string | undefined): SessionRecord {
  const record = findSession(reference, { changes: true, preferLive: true });
  if (!isLive(record))
    throw new SandboxError(`session ${printable(record.name)} has ended. \`sandbox ls\` shows which run.`);
  return record;
}

/** A session listens once it has started, so this waits for one that still takes its snapshot. */
async function dial(id: string, patience: number): Promise<Socket> {
  for (const deadline = Date.now() + patience; ; await sleep(RETRY_MS)) {
    try {
      return await withSocketPath(id, async (path) => {
        const socket = connect(path);
        return once(socket, 'connect').then(() => socket);
      });
    } catch (error) {
      if (!hasCode(error, 'ENOENT', 'ECONNREFUSED')) throw error;
      const record = readSession(id);
      if (!record || !isLive(record) || Date.now() > deadline) throw new SandboxError(`session ${id} is not running.`);
    }
  }
}

/** Runs `work` with a link to a live session. */
export async function withSessionLink<T>(
  id: string,
  work: (link: Link) => Promise<T>,
  patience = Infinity,
): Promise<T> {
  const link = connectLink(await dial(id, patience));
  return work(link).finally(() => link.close());
}

export function callSession<Name extends keyof Calls>(
  id: string,
  name: Name,
  ...[params]: Parameters<Calls[Name]>
): Promise<ReturnType<Calls[Name]>> {
  const call = async (link: Link): Promise<ReturnType<Calls[Name]>> => {
    if (name === 'status') setTimeout(() => link.close(), STATUS_PATIENCE_MS).unref();
    return (await link.call(name, params)) as ReturnType<Calls[Name]>;
  };
  return withSessionLink(id, call, name === 'status' ? -1 : Infinity);
}

/** Runs `work` while nothing moves in the session. It thaws when the work ends, or this process does. */
export function withFrozenSession<T>(id: string, work: () => T | Promise<T>): Promise<T> {
  return withSessionLink(id, async (link) => {
    const stream = link.open('freeze');
    const frames = readFrames(stream);
    await nextMessage(frames);
    try {
      return await work();
    } finally {
      stream.end();
      await nextMessage(frames).catch(() => {});
    }
  });
}

/** Calls `watcher` now and at each change, for as long as the link lasts. */
export async function watchApprovals(link: Link, watcher: (pending: PendingApproval[]) => void): Promise<void> {
  const frames = readFrames(link.open('approvals'));
  watcher((await nextMessage(frames)) as PendingApproval[]);
  const follow = async (): Promise<void> => {
    for await (const frame of frames) watcher(jsonOf(frame) as PendingApproval[]);
  };
  follow().catch(() => {});
}

/** What waits in these sessions, or in every live one. */
export async function waitingApprovals(
  records = listLiveSessions(),
): Promise<(PendingApproval & { session: string })[]> {
  const lists = records.map(async ({ id }) => {
    const status = await callSession(id, 'status').catch(() => undefined);
    return status?.approvals.map((approval) => ({ ...approval, session: id })) ?? [];
  });
  return (await Promise.all(lists)).flat();
}
