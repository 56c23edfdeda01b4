// Keeps a project's store bounded. The latest session of each directory, and any that is live, never expires.
import { existsSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Settings } from '../config/settings.js';
import { git } from '../git/host/run.js';
import { listImporting } from '../git/import/journal.js';
import { hasRecord, isLive, listSessions, sessionDirectory, type SessionRecord } from '../state/sessions.js';
import { CheckpointLog } from './checkpoint-log.js';
import { resolveAll } from './repository/locate.js';
import { unpin } from './repository/pins.js';
import { Store, storeOwner } from './store/store.js';

export interface Pruned {
  project: string;
  /** Ids. */
  expired: string[];
  kept: number;
  bytesBefore: number;
  bytesAfter: number;
  /** A live session's store is not compacted: that would hold up its checkpoints. */
  inUse: boolean;
}

export interface PruneOptions extends Pick<Settings, 'keepDays' | 'maxStoreBytes'> {
  /** Also compress what stays, which takes a while. */
  compress?: boolean;
  dryRun?: boolean;
  /** A session that is still live, but done with the store. */
  finished?: string;
}

const DAY_MS = 24 * 60 * 60 * 1000;
const LARGE_SHARE = 0.02;
const PACKING = { 'pack.windowMemory': '64m', 'pack.deltaCacheSize': '32m', 'core.bigFileThreshold': '32m' };

function sizeOf(store: Store): number {
  return store.fileSizes().reduce((sum, size) => sum + size, 0);
}

async function sizeHeldBy(store: Store, sessions: readonly SessionRecord[]): Promise<number> {
  const input = sessions
    .filter(({ id }) => store.holds(id))
    .map(({ id }) => `refs/sessions/${id}\n`)
    .join('');
  return input === ''
    ? 0
    : Number(await git(['rev-list', '--objects', '--disk-usage', '--stdin'], { ...store.git, input }));
}

/** A rollback counts as use, so that it can be undone. */
function lastUsed({ id, startedAt, endedAt }: SessionRecord): number {
  const last = new CheckpointLog(id).read().at(-1);
  const isLater = last && last.kind !== 'exit' && last.kind !== 'start';
  return Math.max(Date.parse(endedAt ?? startedAt), isLater ? Date.parse(last.time) : 0);
}

/** `sessions` is newest first, and so is the result. */
async function chooseExpired(store: Store, sessions: SessionRecord[], options: PruneOptions): Promise<SessionRecord[]> {
  const isOld = (session: SessionRecord): boolean => lastUsed(session) < Date.now() - options.keepDays * DAY_MS;
  const importing = new Set(listImporting());
  const latest = new Map(sessions.toReversed().map((session) => [session.project, session]));
  // One that failed to start has nothing to roll back to, so the one before it stays as well.
  const latestSaved = new Map(
    sessions
      .toReversed()
      .filter(({ id }) => store.holds(id))
      .map((session) => [session.project, session]),
  );
  const isProtected = (session: SessionRecord): boolean => {
    const { id, project, worktree } = session;
    const isLatest = latest.get(project) === session || latestSaved.get(project) === session;
    const isRemovedWorktree = worktree !== undefined && !existsSync(project);
    return isLive(session) || importing.has(id) || (isLatest && !(isRemovedWorktree && isOld(session)));
  };
  const kept = sessions.filter(isProtected);
  const young = sessions.filter((session) => !kept.includes(session) && !isOld(session));
  // The most of the young that fit, by bisection.
  let [fitting, tooMany] = [sizeOf(store) <= options.maxStoreBytes ? young.length : 0, young.length + 1];
  while (tooMany - fitting > 1) {
    const middle = (fitting + tooMany) >> 1;
    if ((await sizeHeldBy(store, [...kept, ...young.slice(0, middle)])) <= options.maxStoreBytes) fitting = middle;
    else tooMany = middle;
  }
  const staying = new Set([...kept, ...young.slice(0, fitting)]);
  return sessions.filter((session) => !staying.has(session));
}

async function forget(store: Store, { id, project }: SessionRecord): Promise<void> {
  const log = new CheckpointLog(id).read();
  if (log.some((checkpoint) => checkpoint.git !== log[0]?.git))
    await unpin(id, resolveAll(project, log[0]?.scope?.repositories ?? []));
  // The record goes first, so that a kill leaves no session that is listed and cannot be rolled back.
  const directory = sessionDirectory(id);
  rmSync(join(directory, 'session.json'), { force: true });
  rmSync(directory, { recursive: true, force: true });
  store.release(id);
}

async function repack(store: Store, compress: boolean): Promise<void> {
  const options = { ...store.git, config: { ...PACKING, 'repack.writeBitmaps': 'false', 'pack.packSizeLimit': '1g' } };
  await git(['repack', '-a', '-d', '-n', '-q', compress ? '-F' : '--window=0'], options);
  await git(['prune', '--expire=now'], options);
  // What a kill left half-made, here or in a capture.
  const packs = readdirSync(store.file('objects/pack'));
  const isWhole = (name: string): boolean => name.startsWith('pack-') && packs.includes(name.replace(/\.\w+$/, '.idx'));
  for (const name of packs.filter((one) => !isWhole(one))) rmSync(store.file('objects/pack', name), { force: true });
}

export function pruneProject(project: string, options: PruneOptions): Promise<Pruned> {
  const store = new Store(project);
  return store.locked(async () => {
    const sessions = listSessions().filter((session) => storeOwner(session) === project);
    const inUse = sessions.some((session) => session.id !== options.finished && isLive(session));
    const bytesBefore = sizeOf(store);
    const compress = Boolean(options.compress && !inUse && !options.dryRun);
    // A session should not expire for room that compression frees.
    const compressFirst = compress && bytesBefore > options.maxStoreBytes;
    if (compressFirst) await repack(store, true);
    const expired = await chooseExpired(store, sessions, options);
    if (!options.dryRun) {
      for (const session of expired) await forget(store, session);
      for (const id of store.sessions()) if (!hasRecord(id)) store.release(id);
      if (!inUse && (expired.length > 0 || (compress && !compressFirst)))
        await repack(store, compress && !compressFirst);
    }
    const kept = sessions.length - expired.length;
    return { project, expired: expired.map(({ id }) => id), kept, bytesBefore, bytesAfter: sizeOf(store), inUse };
  });
}

/** As a session ends: prunes its project once a day, and whenever the session has stored a lot. */
export async function pruneIfDue(
  store: Store,
  record: SessionRecord,
  addedBytes: number,
  settings: Settings,
): Promise<void> {
  const stamp = store.file('pruned');
  const { mtimeMs } = statSync(stamp, { throwIfNoEntry: false }) ?? statSync(store.file('format'));
  if (mtimeMs > Date.now() - DAY_MS && addedBytes < settings.maxStoreBytes * LARGE_SHARE) return;
  writeFileSync(stamp, `${new Date().toISOString()}\n`);
  await pruneProject(storeOwner(record), { ...settings, finished: record.id });
}
