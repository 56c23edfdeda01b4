// Whether this container is one that an agent may run in.
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { ExpectedMount, MountReport } from '../handshake.js';
import { identityOf, isWithin, readText, unlessMissing } from '../../common/files.js';
import { TEAM } from '../paths.js';

interface Mounted {
  target: string;
  writable: boolean;
  type: string;
  /** Its device, and its path in that file system. For a volume, that path holds the volume's name. */
  source: string;
}

const KERNEL_DIRECTORIES = ['/proc', '/sys', '/dev'];
const ALWAYS_WRITABLE = [TEAM.project, `${TEAM.project}/.git`, TEAM.home];

/** The topmost mount at each place. */
export function listMounts(): Mounted[] {
  const lines = readFileSync('/proc/self/mountinfo', 'utf8').trimEnd().split('\n');
  const mounts = lines.map((line): Mounted => {
    const [, , device, root, target = '', options = ''] = line
      .split(' ')
      .map((field) => field.replace(/\\(\d{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8))));
    const type = line.split(' - ')[1]?.split(' ')[0] ?? '';
    return { target, source: `${device}${root}`, writable: options.startsWith('rw'), type };
  });
  return [...new Map(mounts.map((mount) => [mount.target, mount])).values()];
}

function privilegeFaults(): string[] {
  const status = readFileSync('/proc/self/status', 'utf8');
  const routes = readFileSync('/proc/net/route', 'utf8').trimEnd().split('\n').slice(1);
  const addresses = unlessMissing(() => readFileSync('/proc/net/if_inet6', 'utf8').split('\n')) ?? [];
  const faults = {
    'it has capabilities: it needs `cap_drop: [ALL]`, and no `privileged`': !/^CapBnd:\s+0+$/m.test(status),
    'it can gain privileges: it needs `security_opt: [no-new-privileges:true]`': !/^NoNewPrivs:\s+1$/m.test(status),
    'it has a network: it needs `network_mode: none`':
      routes.length > 0 || addresses.some((line) => /\S$(?<!\slo)/.test(line)),
  };
  return Object.entries(faults).flatMap(([fault, found]) => (found ? fault : []));
}

function mountFault({ target, source, writable, type }: Mounted, mayWrite: (target: string) => boolean): string[] {
  if (target === '/') return writable ? ['its root is writable: it needs `read_only: true`'] : [];
  if (/_sandbox-state\b/.test(source))
    return [`${target} is the keeper's state, which holds the logins and answers approvals`];
  const isSocket = unlessMissing(() => statSync(target))?.isSocket();
  if (isSocket || (type !== 'proc' && existsSync(`${target}/docker.sock`)))
    return [`${target} leads to a socket of the host`];
  const isPrivate = type === 'tmpfs' || KERNEL_DIRECTORIES.some((directory) => isWithin(target, directory));
  return writable && !isPrivate && !mayWrite(target) ? [`${target} is writable, and no snapshot covers it`] : [];
}

function faults(mounts: Mounted[], mayWrite: (target: string) => boolean): string[] {
  const hasPrivateGit = mounts.some(({ target }) => target === `${TEAM.project}/.git`);
  return [
    ...privilegeFaults(),
    ...(hasPrivateGit ? [] : ['it can write to the real .git: it needs the `sandbox-git` volume over it']),
    ...mounts.flatMap((mount) => mountFault(mount, mayWrite)),
  ];
}

/** What is wrong whatever the session. Nested repositories may be mounted in the project; a session checks those. */
export function inspectContainer(): string[] {
  return faults(listMounts(), (target) => ALWAYS_WRITABLE.includes(target) || isWithin(target, TEAM.project));
}

/** From the container's own control group, of version 2 or else 1. */
function readLimits(): MountReport['limits'] {
  const read = (...names: string[]): number[] =>
    names.flatMap((name) => readText(`/sys/fs/cgroup/${name}`)?.split(' ') ?? []).map(Number);
  const ifSet = (amount = NaN): number | undefined => (amount > 0 ? amount : undefined);
  const [quota = NaN, period = NaN] = read('cpu.max', 'cpu/cpu.cfs_quota_us', 'cpu/cpu.cfs_period_us');
  return {
    memoryBytes: ifSet(read('memory.max', 'memory/memory.limit_in_bytes')[0]),
    cpus: ifSet(quota / period),
    processes: ifSet(read('pids.max', 'pids/pids.max')[0]),
  };
}

/** Whether a mount only shows a directory of the project at its own path, so that it makes nothing new writable. */
function isSelfMount(target: string, mounts: Mounted[]): boolean {
  const project = mounts.find((mount) => mount.target === TEAM.project);
  if (!project || !isWithin(target, TEAM.project)) return false;
  return mounts
    .filter((mount) => isWithin(target, mount.target) && isWithin(mount.target, TEAM.project))
    .every((mount) => mount.writable && mount.source === join(project.source, mount.target.slice(TEAM.project.length)));
}

export function inspectMounts(expected: ExpectedMount[]): MountReport {
  const mounts = listMounts();
  function isMet({ target, writable, identity }: ExpectedMount): boolean {
    const real = unlessMissing(() => realpathSync(target)) ?? target;
    // A file that the keeper provides is a link of the image into the shared volume.
    const place = isWithin(real, TEAM.shared) && !isWithin(target, TEAM.project) ? TEAM.shared : target;
    const mount = mounts.find((each) => each.target === place);
    if (mount?.writable !== writable) return false;
    if (identity === undefined) return mount.type === 'tmpfs';
    return identity === unlessMissing(() => identityOf(statSync(target, { bigint: true })));
  }
  return {
    unmet: expected.filter((mount) => !isMet(mount)).map(({ target }) => target),
    unsafe: faults(
      mounts,
      (target) => expected.some((mount) => mount.target === target) || isSelfMount(target, mounts),
    ),
    limits: readLimits(),
  };
}
