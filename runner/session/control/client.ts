import { setTimeout as sleep } from 'node:timers/promises';
import * as v from 'valibot';
import { checked, readFrames } from '../../channel/frames.js';
import { nextMessage, type Link } from '../../channel/link.js';
import { ignoring } from '../../common/debug.js';
import { SandboxError } from '../../common/errors.js';
import type { Reporter } from '../../common/reporter.js';
import { isLive, readSession, type SessionRecord } from '../../state/sessions.js';
import { STATUS, SYNC, type Call } from './calls.js';
import { ask, dial } from './dial.js';
import { reportSilence, UnansweringSession, waitForSession } from './patience.js';

const RETRY_MS = 25;

/** A link to a session that has just answered. */
export interface SessionLink {
  link: Link;
  /** Waits for a reply, and gives up if the session falls silent. */
  wait<T>(purpose: string, reply: Promise<T>): Promise<T>;
  /** Says so whenever the session falls silent, until the function returned is called. */
  reportSilence(): () => void;
}

const notRunning = (id: string): SandboxError => new SandboxError(`session ${id} is not running.`);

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

/** The caller closes the link. Nothing is asked of a session that does not answer a ping first. */
export async function openSessionLink(id: string, reporter?: Reporter): Promise<SessionLink> {
  const record = readSession(id);
  if (!record) throw notRunning(id);
  const link = await dialOnceStarted(record, reporter);
  const watched = { record, reporter, ping: () => ask(link, STATUS, undefined) };
  const session: SessionLink = {
    link,
    wait: (purpose, reply) => waitForSession({ ...watched, purpose }, reply),
    reportSilence: () => reportSilence(watched),
  };
  try {
    await session.wait(STATUS.purpose, watched.ping());
    return session;
  } catch (error) {
    link.close();
    throw error;
  }
}

export async function callSession<Request, Reply>(
  id: string,
  call: Call<Request, Reply>,
  request: Request,
  reporter?: Reporter,
): Promise<Reply> {
  const { link, wait } = await openSessionLink(id, reporter);
  return wait(call.purpose, ask(link, call, request)).finally(() => link.close());
}

/** Brings git's state up to date for a reader, who can do without: a session that does not answer is only named. */
export async function syncIfAnswering(id: string, reporter?: Reporter): Promise<void> {
  await callSession(id, SYNC, undefined, reporter).catch((error: unknown) => {
    if (!(error instanceof UnansweringSession)) throw error;
    reporter?.notice(`${error.message} Its files are shown as they are now; its latest git work may be missing.`);
  });
}

/** Runs `work` while nothing moves in the session. It thaws when the work ends, or this process does. */
export async function withFrozenSession<T>(id: string, work: () => T | Promise<T>, reporter?: Reporter): Promise<T> {
  const { link, wait } = await openSessionLink(id, reporter);
  try {
    const stream = link.open('freeze');
    const frames = readFrames(stream);
    const hear = async (word: 'frozen' | 'thawed'): Promise<string> =>
      checked(v.literal(word), await nextMessage(frames));
    await wait('pause its commands', hear('frozen'));
    try {
      return await work();
    } finally {
      stream.end();
      await wait('resume its commands', hear('thawed')).catch(ignoring('it thaws once it sees that we have gone'));
    }
  } finally {
    link.close();
  }
}
