// A git that is killed leaves its lock files, and they stop every later git. So before we take one, or have git take
// one, we write a claim that lists them. Whoever finds the claim of a dead process removes the locks that came with it.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { draftName, isAbandoned } from '../files/drafts.js';
import { GitFiles, stampOf } from '../files/git-files.js';

const CLAIM_PREFIX = 'claim-';
/** A lock that was made later than this after the claim is someone else's. */
const TAKEN_WITHIN_MS = 10_000;
/** A git that lives holds a ref's lock for far less. */
const STALE_AFTER_MS = 1000;

/** Ours are empty. The user's `git commit -a` keeps a whole index there for as long as the editor is open. */
const isUsersIndex = (lock: string, size: number): boolean => basename(lock) === 'index.lock' && size > 0;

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
    const statsNow = (): ReturnType<GitFiles['stat']> => GitFiles.trusted('/').stat(lock);
    const stats = statsNow();
    if (!stats || isUsersIndex(lock, stats.size)) continue;
    if (stats.ctimeMs < claimedAt || stats.ctimeMs > claimedAt + TAKEN_WITHIN_MS) continue;
    await sleep(Math.min(STALE_AFTER_MS, Math.max(0, stats.ctimeMs + STALE_AFTER_MS - Date.now())));
    if (stampOf(statsNow()) === stampOf(stats)) rmSync(lock, { force: true });
  }
  rmSync(join(directory, claim), { force: true });
}

/** Removes the locks, claims and drafts that any killed process of ours left in a git directory. */
export async function clearAbandoned(directory: string): Promise<void> {
  const files = GitFiles.trusted(directory);
  for (const { name } of files.list()) {
    if (isAbandoned(name)) files.remove(name);
    else if (name.startsWith(CLAIM_PREFIX) && isAbandoned(name.slice(CLAIM_PREFIX.length)))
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
