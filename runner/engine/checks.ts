// What `sandbox doctor` finds out about the engines and the kernel.
import { attempt } from '../common/debug.js';
import { messageOf } from '../common/errors.js';
import { readText } from '../common/files.js';
import type { Host } from '../host/host.js';
import { bwrapEngine } from './bwrap/engine.js';
import { readSysctl } from './bwrap/diagnosis.js';
import type { Reporter } from '../common/reporter.js';
import { Connections } from './docker/connections.js';
import { askFacts, type DaemonFacts, daemonError } from './docker/daemon.js';
import { findEndpoint } from './docker/endpoint.js';

/** `warn` takes something away; `fail` stops every run. Either's detail gives the fix. */
export interface Finding {
  name: string;
  status: 'ok' | 'warn' | 'fail';
  detail: string;
}

export function describeDaemon(facts: DaemonFacts): Finding {
  const notes = [
    `${facts.product} ${facts.version}, ${facts.architecture}, ${facts.rootless ? 'rootless' : 'rootful'}`,
    ...(facts.selinux
      ? ['SELinux labels are off for our containers alone, so that the project is never relabelled']
      : []),
  ];
  const unlimited = (['memory', 'cpu'] as const).filter((name) => !facts.canLimit[name]);
  if (unlimited.length > 0)
    notes.push(`it cannot limit ${unlimited.join(' or ')}: boot with version 2 of control groups for that`);
  return { name: 'docker', status: unlimited.length > 0 ? 'warn' : 'ok', detail: notes.join('; ') };
}

export async function checkDocker(host: Host, reporter?: Reporter): Promise<Finding> {
  const endpoint = await findEndpoint(host);
  if ('problem' in endpoint) return { name: 'docker', status: 'fail', detail: endpoint.problem };
  try {
    return describeDaemon(await askFacts(new Connections(endpoint.socket, reporter)));
  } catch (error) {
    return { name: 'docker', status: 'fail', detail: messageOf(daemonError(error, endpoint.socket)) };
  }
}

export async function checkBwrap(host: Host, project: string): Promise<Finding> {
  const problem = await bwrapEngine(host, project).probe();
  return { name: 'bwrap', status: problem ? 'fail' : 'ok', detail: problem ?? 'started a container' };
}

export interface Kernel {
  release: string;
  architecture: string;
  hasSeccomp: boolean;
  ptraceScope: number;
}

export function thisKernel(): Kernel {
  return {
    release: readSysctl('kernel.osrelease') ?? '',
    architecture: process.arch,
    hasSeccomp: /^Seccomp:/m.test(attempt('seccomp then counts as missing', () => readText('/proc/self/status')) ?? ''),
    ptraceScope: Number(readSysctl('kernel.yama.ptrace_scope') ?? 0),
  };
}

export function checkKernel({ release, architecture, hasSeccomp, ptraceScope }: Kernel): Finding {
  const [major = 0, minor = 0] = release.split('.').map((part) => parseInt(part));
  const version = major * 100 + minor;
  const found = (status: Finding['status'], what: string): Finding => ({
    name: 'kernel',
    status,
    detail: `Linux ${release}${what}`,
  });
  if (!['x64', 'arm64'].includes(architecture))
    return found('fail', ` on ${architecture}. The exec gate needs x86-64 or arm64.`);
  if (!hasSeccomp)
    return found('fail', ' has no seccomp, which the exec gate needs. Boot a kernel with CONFIG_SECCOMP_FILTER.');
  if (version < 505) return found('fail', ' is too old for the exec gate. Upgrade to 5.19 or later.');
  if (ptraceScope >= 2) {
    const reboot = ptraceScope > 2 ? ', in /etc/sysctl.d, and reboot' : ' with `sudo sysctl`';
    return found('fail', `: Yama keeps the exec gate from reading commands. Set kernel.yama.ptrace_scope=1${reboot}.`);
  }
  if (version < 519)
    return found('warn', ': a signal can make an exec fail while it is judged. Upgrade to 5.19 or later.');
  return found('ok', '');
}
