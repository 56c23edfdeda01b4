import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, SandboxError } from '../errors.js';
import { noticeOnce } from '../notices.js';
import { isAlive, isSuspended, thisProcess, type Owner } from './owner.js';
import { printable } from '../text.js';

const SILENT_MS = 2000;
/** A holder that is stopped for only a moment is waited for. */
const SUSPENDED_MS = 3000;

let claims = 0;
/** Our own claims that are over, and could not be removed. */
const abandoned = new Set<string>();

/** Those who claim the lock beside us. What a dead process or anything else left is removed. */
function liveRivals(directory: string, mine: string): Owner[] {
  return readdirSync(directory).flatMap((name) => {
    if (name === mine) return [];
    const [pid, , started = ''] = name.split('-');
    const rival = { pid: Number(pid), started };
    if (!abandoned.has(name) && isAlive(rival)) return rival;
    rmSync(join(directory, name), { force: true, recursive: true });
    return [];
  });
}

function makeLockDirectory(directory: string): void {
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error;
    // A file has taken its place.
    rmSync(directory, { force: true });
    mkdirSync(directory, { recursive: true, mode: 0o700 });
  }
}

/** Returns what to call after each failed try. It says whom we wait for, and throws when waiting is of no use. */
function watchWait(directory: string): (rivals: Owner[]) => void {
  const began = performance.now();
  let lastSeenRunning = began;
  let hasSpoken = false;
  return (rivals) => {
    const now = performance.now();
    const [holder] = rivals.filter(({ pid }) => pid !== process.pid);
    const suspended = rivals.find(isSuspended);
    if (!suspended) lastSeenRunning = now;
    if (suspended && now - lastSeenRunning > SUSPENDED_MS) {
      throw new SandboxError(
        `sandbox process ${suspended.pid} is suspended, and holds ${printable(directory)}. Resume it with \`fg\` or \`kill -CONT ${suspended.pid}\`, and try again.`,
      );
    }
    if (!holder || hasSpoken || now - began < SILENT_MS) return;
    hasSpoken = true;
    noticeOnce(`waiting for sandbox process ${holder.pid}, which holds ${printable(directory)}`);
  };
}

/**
 * Runs `work` alone among all who name this directory. Each claim is a file named after its process,
 * so a killed holder's claim is removed with no race against the next holder.
 */
export async function withLock<T>(directory: string, work: () => T | Promise<T>): Promise<T> {
  const { pid, started } = thisProcess();
  const name = `${pid}-${claims++}-${started}`;
  const claim = join(directory, name);
  const onRivals = watchWait(directory);
  makeLockDirectory(directory);
  try {
    for (;;) {
      writeFileSync(claim, '');
      const rivals = liveRivals(directory, name);
      if (rivals.length === 0) return await work();
      rmSync(claim);
      onRivals(rivals);
      await sleep(5 + Math.random() * 30);
    }
  } finally {
    abandoned.add(name);
    rmSync(claim, { force: true });
    abandoned.delete(name);
  }
}
