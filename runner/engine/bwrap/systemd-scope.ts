// Limits for a user who may not make a control group, as after a login by ssh: their systemd makes one for them.
import { SandboxError } from '../../common/errors.js';
import { readText } from '../../common/files.js';
import type { Host } from '../../host/host.js';
import { findProgram } from '../../host/programs.js';
import type { ContainerPlan } from '../../container/contract.js';
import { CGROUP_ROOT, requestedControllers } from './cgroups.js';

/** The words to put before bwrap, and the environment that they need. */
export function systemdScope(
  { env, uid }: Host,
  { limits, project }: Pick<ContainerPlan, 'limits' | 'project'>,
  cgroupRoot = CGROUP_ROOT,
): { outside: string[]; env: NodeJS.ProcessEnv } {
  const program = findProgram('systemd-run', env.PATH, project);
  const { XDG_RUNTIME_DIR } = env;
  const wanted = requestedControllers(limits);
  // systemd accepts a limit that it has no controller for, and silently does not apply it.
  const delegated = readText(`${cgroupRoot}/user.slice/user-${uid}.slice/user@${uid}.service/cgroup.controllers`);
  const canLimit = wanted.every((name) => delegated?.split(/\s/).includes(name));
  if (uid === 0 || !program || !XDG_RUNTIME_DIR || !canLimit) {
    throw new SandboxError(
      `bwrap cannot limit ${wanted.join(' or ')} here: this user may not make a control group for it. ` +
        'Use --engine docker, run without the limit, or have systemd delegate the controller (Delegate= in user@.service).',
    );
  }
  const properties = [
    ...(limits.memoryBytes ? [`MemoryMax=${limits.memoryBytes}`, 'MemorySwapMax=0'] : []),
    ...(limits.cpus ? [`CPUQuota=${Math.ceil(limits.cpus * 100)}%`] : []),
  ];
  const flags = ['--user', '--scope', '--quiet', '--collect', ...properties.map((value) => `--property=${value}`)];
  return { outside: [program, ...flags], env: { XDG_RUNTIME_DIR } };
}
