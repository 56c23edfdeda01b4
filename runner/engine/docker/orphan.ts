// A container outlives a daemon that is killed, and its stdin stays open, so nothing in there would ever end it.
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { attempt } from '../../common/debug.js';

const PATIENCE_MS = 5000;
const POLL_MS = 10;

const read = (pid: string, name: string): string =>
  attempt('the process has ended', () => readFileSync(`/proc/${pid}/${name}`, 'utf8')) ?? '';
const allPids = (): string[] =>
  (attempt('only Linux has /proc', () => readdirSync('/proc')) ?? []).filter((name) => /^\d+$/.test(name));

/** A container's control group bears its id. Podman's monitor has such a group too, but not the nested pid. */
function processesIn(container: string): number[] {
  return allPids()
    .filter((pid) => read(pid, 'cgroup').includes(container))
    .filter((pid) => /^State:\t[^Z].*^NSpid:\t\d+\t/ms.test(read(pid, 'status')))
    .map(Number);
}

/** Whether a daemon is in our /proc, and so its containers are too. One in a virtual machine is not. */
export function seesDaemon(): boolean {
  return allPids().some((pid) => /^(dockerd|podman)$/m.test(read(pid, 'comm')));
}

/** Ends a container with no help from its daemon. False if a process of it is still in our /proc. */
export async function endOrphan(container: string): Promise<boolean> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(POLL_MS)) {
    const pids = processesIn(container);
    if (pids.length === 0) return true;
    for (const pid of pids) attempt('the process has ended', () => process.kill(pid, 'SIGKILL'));
  }
  return false;
}
