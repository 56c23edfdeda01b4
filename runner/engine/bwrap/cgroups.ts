import { existsSync, mkdirSync, readdirSync, rmdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt, ignoring } from '../../common/debug.js';
import { processExists, readText } from '../../common/files.js';
import type { Limits } from '../../container/contract.js';

export type Controller = 'pids' | 'memory' | 'cpu';

export const CGROUP_ROOT = '/sys/fs/cgroup';
const CPU_PERIOD_US = 100_000;

export function requestedControllers({ memoryBytes, cpus }: Limits): Controller[] {
  return [...(memoryBytes ? (['memory'] as const) : []), ...(cpus ? (['cpu'] as const) : [])];
}

/** Each controller's files and their values, the one that must exist first. */
function settingsFor({ processes, memoryBytes, cpus = 0 }: Limits, unified: boolean): Record<Controller, string[][]> {
  const quota = Math.max(1000, Math.round(cpus * CPU_PERIOD_US));
  const memory = String(memoryBytes);
  const pids = [['pids.max', String(processes)]];
  if (unified) {
    return {
      pids,
      memory: [
        ['memory.max', memory],
        ['memory.swap.max', '0'],
      ],
      cpu: [['cpu.max', `${quota} ${CPU_PERIOD_US}`]],
    };
  }
  return {
    pids,
    memory: [
      ['memory.limit_in_bytes', memory],
      ['memory.memsw.limit_in_bytes', memory],
    ],
    cpu: [['cpu.cfs_quota_us', String(quota)]],
  };
}

/** Where a group for this controller can go, given the text of /proc/self/cgroup. */
export function parentGroup(membership: string, controller: Controller): { path: string; unified: boolean } {
  const legacy = new RegExp(`^\\d+:(?:[^:]*,)?${controller}(?:,[^:]*)?:(.*)$`, 'm').exec(membership)?.[1];
  if (legacy !== undefined) return { path: join(CGROUP_ROOT, controller, legacy), unified: false };
  // In version 2 a group that holds processes cannot have children with limits, so ours is a sibling.
  return { path: join(CGROUP_ROOT, dirname(/^0::(.*)$/m.exec(membership)?.[1] ?? '/')), unified: true };
}

/** A group's name ends with its maker's pid. One that was killed before it started the launcher leaves its group. */
function removeAbandonedGroups(parent: string): void {
  for (const name of readdirSync(parent)) {
    const pid = /^sandbox-[0-9a-f]{8}-\d+-(\d+)$/.exec(name)?.[1];
    if (pid !== undefined && !processExists(Number(pid))) removeGroup(join(parent, name));
  }
}

/** Makes a control group. A process enters it by writing 0 to the file returned; undefined when we may not make one. */
export function makeGroup(name: string, controller: Controller, limits: Limits): string | undefined {
  const { path, unified } = parentGroup(readText('/proc/self/cgroup') ?? '', controller);
  const group = join(path, name);
  try {
    if (!existsSync(group)) mkdirSync(group);
    removeAbandonedGroups(path);
    for (const [index, [file = '', value = '']] of settingsFor(limits, unified)[controller].entries()) {
      if (index === 0 || existsSync(join(group, file))) writeFileSync(join(group, file), value, { flag: 'r+' });
    }
    // Moving one thread, by `tasks`, spares the kernel a lock that takes some 10 ms.
    return join(group, unified ? 'cgroup.procs' : 'tasks');
  } catch (error) {
    removeGroup(group);
    return ignoring('there are other ways to set a limit')(error);
  }
}

export function removeGroup(group: string): void {
  attempt('the launcher removes a group that is still in use', () => rmdirSync(group));
}
