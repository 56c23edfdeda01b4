// Memory and CPU are limited by a control group: our own, or else one from systemd. The number of processes is limited
// by prlimit. That does not bind root, who gets a control group, or else a timer that counts.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { attempt } from '../../common/debug.js';
import type { Host } from '../../host/host.js';
import type { ContainerPlan, Limits } from '../../container/contract.js';
import { findProgram } from '../../host/programs.js';
import { makeGroup, removeGroup, requestedControllers } from './cgroups.js';
import { systemdScope } from './systemd-scope.js';

/** The descriptor that the launcher holds open for as long as we live. */
export const LIFELINE = 4;

// Enters each group, then becomes bwrap. The background half removes the groups, even after we are killed.
const ENTER_GROUPS = `
( exec <&${LIFELINE} >/dev/null 2>&1 3>&-; read -r _
  for file; do
    [ "$file" = -- ] && break
    tries=0
    while [ -e "$file" ] && [ $((tries += 1)) -le 100 ]; do rmdir "\${file%/*}" || sleep 0.1; done
  done ) &
while [ "$1" != -- ]; do echo 0 >"$1" || exit; shift; done
shift; exec "$@"`;

export interface Confinement {
  /** Words to put before bwrap, and before the supervisor. */
  outside: string[];
  inside: string[];
  env: NodeJS.ProcessEnv;
  /** Whether nothing in the kernel holds the number of processes down. */
  needsWatch: boolean;
  release(): void;
}

/** Puts the plan's limits in force, by the cheapest means that binds this user. */
export function confine(host: Host, plan: ContainerPlan): Confinement {
  const isRoot = host.uid === 0;
  // Set inside the user namespace, RLIMIT_NPROC counts the container's processes alone. The kernel exempts root.
  const prlimit = isRoot ? undefined : findProgram('prlimit', '/usr/bin:/bin', plan.project);
  // A session may start a second container while the first one's groups are still being removed.
  const name = `sandbox-${plan.session}-${process.hrtime.bigint()}-${process.pid}`;
  const asked = requestedControllers(plan.limits).map((controller) => makeGroup(name, controller, plan.limits));
  const pids = prlimit ? undefined : makeGroup(name, 'pids', plan.limits);
  const entries = [...new Set([...asked, pids].filter((file) => file !== undefined))];
  const release = (): void => entries.map((file) => dirname(file)).forEach(removeGroup);
  const inside = prlimit ? [prlimit, `--nproc=${processCeiling(plan.limits)}`, '--'] : [];
  if (asked.includes(undefined)) {
    release();
    return { ...systemdScope(host, plan), inside, needsWatch: !prlimit, release };
  }
  const outside = entries.length > 0 ? ['/bin/sh', '-c', ENTER_GROUPS, 'sandbox-cgroup', ...entries, '--'] : [];
  return { outside, inside, env: { PATH: '/usr/bin:/bin' }, needsWatch: !prlimit && !pids, release };
}

/** A process may lower its hard limit, but not raise it. */
function processCeiling({ processes }: Limits): number {
  const hard = /^Max processes\s+\S+\s+(\d+)/m.exec(readFileSync('/proc/self/limits', 'utf8'))?.[1];
  return Math.min(processes, Number(hard ?? Infinity));
}

const WATCH_MS = 50;

/** The last resort, for root with no control group: calls `exceeded` when the container outgrows its limit. */
export function watchProcesses(init: number, limit: number, exceeded: () => void): () => void {
  const timer = setInterval(() => {
    const names = attempt('the container has ended', () => readdirSync(`/proc/${init}/root/proc`)) ?? [];
    // Until bwrap has changed its root, this is still the host's /proc.
    const isInside = attempt('the container has ended', () => readFileSync(`/proc/${init}/comm`, 'utf8')) !== 'bwrap\n';
    if (isInside && names.filter((name) => /^\d/.test(name)).length > limit) exceeded();
  }, WATCH_MS).unref();
  return () => clearInterval(timer);
}
