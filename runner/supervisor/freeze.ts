// Stops every process, so that a rollback races with none. A shell must not see its job stop: so parents stop first
// and resume last.
import { setTimeout as sleep } from 'node:timers/promises';
import { sendSignal } from './linux/init.js';
import { otherProcesses, processState } from './linux/processes.js';

/** A process in an uninterruptible call, such as a held exec, stops as soon as it leaves it. */
const STOP_WAIT_MS = 50;

let stopped: Set<number> | undefined;
const waiting: (() => void)[] = [];

const isStopped = (state: string | undefined): boolean => 'TtZX'.includes(state ?? 'X');

export function isFrozen(): boolean {
  return stopped !== undefined;
}

export async function untilThawed(): Promise<void> {
  if (stopped) await new Promise<void>((resolve) => waiting.push(resolve));
}

export async function freeze(): Promise<void> {
  stopped ??= new Set();
  const done = stopped;
  for (;;) {
    const moving = otherProcesses().filter(({ pid, state }) => !isStopped(state) && !done.has(pid));
    const pids = new Set(moving.map(({ pid }) => pid));
    const topmost = moving.filter(({ parent }) => !pids.has(parent)).map(({ pid }) => pid);
    if (topmost.length === 0) return;
    for (const pid of topmost) {
      sendSignal(pid, 'SIGSTOP');
      done.add(pid);
    }
    const deadline = Date.now() + STOP_WAIT_MS;
    while (Date.now() < deadline && !topmost.every((pid) => isStopped(processState(pid)?.state))) await sleep(1);
  }
}

export function thaw(): void {
  for (const pid of [...(stopped ?? [])].reverse()) sendSignal(pid, 'SIGCONT');
  stopped = undefined;
  for (const resume of waiting.splice(0)) resume();
}
