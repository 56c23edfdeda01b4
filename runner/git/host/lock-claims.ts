// A git that is killed leaves its lock files, and they stop every later git. So before we have git take one,
// we write a claim that lists them. Whoever finds the claim of a dead process removes the locks that came with it.
import { existsSync, rmSync, writeFileSync, type Stats } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { draftName, isAbandoned } from '../files/drafts.js';
import { GitFiles, stampOf } from '../files/git-files.js';

const CLAIM_PREFIX = 'claim-';
/** A lock that was made later than this after the claim is someone else's. */
const TAKEN_WITHIN_MS = 10_000;
/** A git that lives holds a ref's lock for far less. */
const STALE_AFTER_MS = 1000;

const MAX_NAME_BYTES = 255;

const statOf = (path: string): Stats | undefined => GitFiles.trusted('/').stat(path);

/** Waits until the lock is old enough to be stale. */
async function staysAsItIs(lock: string, stats: Stats): Promise<boolean> {
  await sleep(Math.min(STALE_AFTER_MS, Math.max(0, stats.ctimeMs + STALE_AFTER_MS - Date.now())));
  return stampOf(statOf(lock)) === stampOf(stats);
}

async function removeLocksOf(
  directory: string,
  claim: string,
  isChosen: (lock: string) => boolean = () => true,
): Promise<void> {
  const files = GitFiles.trusted(directory);
  const claimedAt = files.stat(claim)?.ctimeMs ?? 0;
  // A line that was cut short has no end.
  const listed = (files.text(claim) ?? '').split('\n').slice(0, -1);
  for (const lock of listed.map((name) => resolve(directory, name)).filter(isChosen)) {
    const stats = statOf(lock);
    const cameWithClaim = stats && stats.ctimeMs >= claimedAt && stats.ctimeMs <= claimedAt + TAKEN_WITHIN_MS;
    if (cameWithClaim && (await staysAsItIs(lock, stats))) rmSync(lock, { force: true });
  }
  rmSync(join(directory, claim), { force: true });
}

/** We take the index's lock ourselves, and write our draft's name in it. A kill can come between the two. */
async function isAbandonedIndexLock(files: GitFiles, drafts: readonly string[]): Promise<boolean> {
  const stats = files.stat('index.lock');
  if (!stats) return false;
  if (stats.size > 0) return isAbandoned(String(files.read('index.lock', MAX_NAME_BYTES)));
  const waited = drafts.map((name) => stats.ctimeMs - (files.stat(name)?.ctimeMs ?? 0));
  return waited.some((ms) => ms >= 0 && ms < STALE_AFTER_MS) && staysAsItIs(join(files.path, 'index.lock'), stats);
}

/** Removes the locks, claims and drafts that any killed process of ours left in a git directory. */
export async function clearAbandoned(directory: string): Promise<void> {
  const files = GitFiles.trusted(directory);
  const names = files.list().map(({ name }) => name);
  const drafts = names.filter(isAbandoned);
  if (names.includes('index.lock') && (await isAbandonedIndexLock(files, drafts))) files.remove('index.lock');
  for (const name of drafts) files.remove(name);
  for (const name of names) {
    if (name.startsWith(CLAIM_PREFIX) && isAbandoned(name.slice(CLAIM_PREFIX.length)))
      await removeLocksOf(directory, name);
  }
}

/**
 * Runs `work`, which may take these locks. `mayBeLeft` tells from its result whether it has failed to let one go.
 * Those are removed, and so are all of them if it throws.
 */
export async function withClaim<T>(
  directory: string,
  locks: readonly string[],
  work: () => Promise<T>,
  mayBeLeft: (result: T, lock: string) => boolean = () => false,
): Promise<T> {
  await clearAbandoned(directory);
  const claim = CLAIM_PREFIX + draftName();
  const free = locks.filter((lock) => !existsSync(lock));
  let result: T;
  try {
    writeFileSync(join(directory, claim), free.map((lock) => `${relative(directory, lock)}\n`).join(''));
    result = await work();
  } catch (error) {
    await removeLocksOf(directory, claim);
    throw error;
  }
  await removeLocksOf(directory, claim, (lock) => mayBeLeft(result, lock));
  return result;
}
