import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { jsonOf, readFrames } from '../../channel/frames.js';
import { connectLink, nextMessage, type Link } from '../../channel/link.js';
import { ignoring } from '../../common/debug.js';
import { hasCode, SandboxError } from '../../common/errors.js';
import type { Holder, Watched } from '../../common/holders.js';
import type { Reporter } from '../../common/reporter.js';
import { printable } from '../../common/text.js';
import type { Published } from '../../network/network.js';
import type { Checkpoint } from '../../snapshot/checkpoint-log.js';
import { findSession, isLive, listLiveSessions, readSession, type SessionRecord } from '../../state/sessions.js';
import { describeSilence, reportSilence, UnansweringSession, waitForSession } from './patience.js';
import { withSocketPath, type ApprovalAnswer, type PendingApproval, type SessionStatus } from './socket.js';
import type { Guard } from '../../workspace/guards.js';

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

/** What each call is for, to complete "waiting for session NAME to …". */
const PURPOSES: Record<keyof Calls, string> = {
  status: 'answer',
  answer: 'take the answer',
  checkpoint: 'take a checkpoint',
  sync: "bring git's state up to date",
  guards: 'list what it protects',
  holders: 'say which files are open',
  allow: 'allow the host',
  publish: 'open the port',
  stop: 'stop',
};

/** A link to a session that has just answered. */
export interface SessionLink {
  link: Link;
  /** Waits for a reply, and gives up if the session falls silent. */
  wait<T>(purpose: string, reply: Promise<T>): Promise<T>;
  /** Says so whenever the session falls silent, until the function returned is called. */
  reportSilence(): () => void;
}

const notRunning = (id: string): SandboxError => new SandboxError(`session ${id} is not running.`);

/** Undefined when nothing listens. */
async function dial(id: string): Promise<Link | undefined> {
  try {
    return await withSocketPath(id, async (path) => {
      const socket = connect(path);
      await once(socket, 'connect');
      return connectLink(socket);
    });
  } catch (error) {
    // EAGAIN: a suspended session's queue of callers is full.
    if (hasCode(error, 'ENOENT', 'ECONNREFUSED', 'EAGAIN')) return undefined;
    throw error;
  }
}

/** Settles once the session has answered, or does not listen. */
export async function pingSession(id: string): Promise<void> {
  const link = await dial(id);
  await link?.call('status').finally(() => link.close());
}

/** A session listens once it has started, so this waits for one that still takes its snapshot. */
async function dialOnceStarted(record: SessionRecord, reporter?: Reporter): Promise<Link> {
  let isWanted = true;
  async function keepDialling(): Promise<Link> {
    for (;;) {
      const link = await dial(record.id);
      if (link && isWanted) return link;
      link?.close();
      const now = readSession(record.id);
      if (!isWanted || !now || !isLive(now)) throw notRunning(record.id);
      await sleep(RETRY_MS);
    }
  }
  try {
    return await waitForSession({ record, purpose: 'finish its first snapshot and start', reporter }, keepDialling());
  } finally {
    isWanted = false;
  }
}

/** Runs `work` with a link to a live session. Nothing is asked of one that does not answer a ping first. */
export async function withSessionLink<T>(
  id: string,
  work: (session: SessionLink) => Promise<T>,
  reporter?: Reporter,
): Promise<T> {
  const record = readSession(id);
  if (!record) throw notRunning(id);
  const link = await dialOnceStarted(record, reporter);
  const watched = { record, reporter, ping: () => link.call('status') };
  const session: SessionLink = {
    link,
    wait: (purpose, reply) => waitForSession({ ...watched, purpose }, reply),
    reportSilence: () => reportSilence(watched),
  };
  try {
    await session.wait(PURPOSES.status, watched.ping());
    return await work(session);
  } finally {
    link.close();
  }
}

export function callSession<Name extends keyof Calls>(
  id: string,
  name: Name,
  params?: Parameters<Calls[Name]>[0],
  reporter?: Reporter,
): Promise<ReturnType<Calls[Name]>> {
  const call = ({ link, wait }: SessionLink): Promise<unknown> => wait(PURPOSES[name], link.call(name, params));
  return withSessionLink(id, call, reporter) as Promise<ReturnType<Calls[Name]>>;
}

/** Brings git's state up to date for a reader, who can do without: a session that does not answer is only named. */
export async function syncIfAnswering(id: string, reporter?: Reporter): Promise<void> {
  await callSession(id, 'sync', undefined, reporter).catch((error: unknown) => {
    if (!(error instanceof UnansweringSession)) throw error;
    reporter?.notice(`${error.message} Its files are shown as they are now; its latest git work may be missing.`);
  });
}

/** Runs `work` while nothing moves in the session. It thaws when the work ends, or this process does. */
export function withFrozenSession<T>(id: string, work: () => T | Promise<T>, reporter?: Reporter): Promise<T> {
  async function whileFrozen({ link, wait }: SessionLink): Promise<T> {
    const stream = link.open('freeze');
    const frames = readFrames(stream);
    await wait('pause its commands', nextMessage(frames));
    try {
      return await work();
    } finally {
      stream.end();
      await wait('resume its commands', nextMessage(frames)).catch(ignoring('it thaws once it sees that we have gone'));
    }
  }
  return withSessionLink(id, whileFrozen, reporter);
}

/** Calls `watcher` now and at each change, for as long as the link lasts. */
export async function watchApprovals(link: Link, watcher: (pending: PendingApproval[]) => void): Promise<void> {
  const frames = readFrames(link.open('approvals'));
  watcher((await nextMessage(frames)) as PendingApproval[]);
  const follow = async (): Promise<void> => {
    for await (const frame of frames) watcher(jsonOf(frame) as PendingApproval[]);
  };
  follow().catch(ignoring('the link has ended'));
}

/** Undefined for a session that is still starting, or has just ended. */
async function statusOf(record: SessionRecord): Promise<SessionStatus | undefined> {
  const link = await dial(record.id);
  if (!link) return undefined;
  let isLate = false;
  const timer = setTimeout(() => {
    isLate = true;
    link.close();
  }, STATUS_PATIENCE_MS);
  try {
    return (await link.call('status')) as SessionStatus;
  } catch (error) {
    if (isLate) throw new UnansweringSession(describeSilence(record));
    return ignoring('the session has ended')(error);
  } finally {
    clearTimeout(timer);
    link.close();
  }
}

/** What waits in these sessions, or in every live one. `onSilent` hears of each that cannot be asked. */
export async function waitingApprovals(
  records = listLiveSessions(),
  onSilent?: (problem: UnansweringSession) => void,
): Promise<(PendingApproval & { session: string })[]> {
  const lists = records.map(async (record) => {
    const status = await statusOf(record).catch((error: unknown) => {
      if (error instanceof UnansweringSession) onSilent?.(error);
      return ignoring('one session must not spoil the list')(error);
    });
    return status?.approvals.map((approval) => ({ ...approval, session: record.id })) ?? [];
  });
  return (await Promise.all(lists)).flat();
}
