// What `sandbox doctor` finds out about the kernel.
import { attempt } from '../common/debug.js';
import { readText } from '../common/files.js';
import { readSysctl } from './bwrap/diagnosis.js';
import type { Health } from '../container/contract.js';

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

export function checkKernel({ release, architecture, hasSeccomp, ptraceScope }: Kernel): Health {
  const [major = 0, minor = 0] = release.split('.').map((part) => parseInt(part));
  const version = major * 100 + minor;
  const found = (status: Health['status'], what: string): Health => ({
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
