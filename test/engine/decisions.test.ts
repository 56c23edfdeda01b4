import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parentGroup } from '../../runner/engine/bwrap/cgroups.js';
import { explainFailure } from '../../runner/engine/bwrap/diagnosis.js';
import { checkKernel } from '../../runner/engine/kernel.js';
import { dockerfileInputs } from '../../runner/engine/docker/image/dockerfile.js';
import { containerSpec, userFor } from '../../runner/engine/docker/container-spec.js';
import { dependencyVolumes, listManifests } from '../../runner/engine/docker/dependency-volumes.js';
import { workspace } from '../support/cli.js';

const ROOTFUL = {
  product: 'Docker',
  rootless: false,
  remapsUsers: false,
  selinux: false,
  cpus: 4,
  canLimit: { memory: true, cpu: true, pids: true },
} as any;

function spec(facts, limits = {}) {
  const plan = { session: 's', project: '/p', home: '/h', mounts: [], limits: { processes: 99, ...limits } };
  const launch = { image: 'i', user: { uid: 1, gid: 1 }, command: ['c'], runtime: [], hasHealthCheck: false };
  return containerSpec(plan, launch, { ...ROOTFUL, ...facts });
}

const hostConfig = (facts, limits = {}) => spec(facts, limits).HostConfig;

describe('daemons that cannot be had in a test', () => {
  const [root, user, owner] = [0, 1000, 1234].map((id) => ({ uid: id, gid: id }));

  test.for([
    ['rootful, run by a user', {}, user, user, undefined],
    ['rootful, run by root', {}, root, owner, undefined],
    ['with userns-remap', { remapsUsers: true }, user, user, 'host'],
    ['rootless Docker', { rootless: true }, user, root, undefined],
    ['rootless Podman', { rootless: true, product: 'Podman' }, user, user, 'keep-id'],
  ] as any[])("%s: new files are the owner's", ([, facts, host, inside, namespace]) => {
    expect([userFor({ ...ROOTFUL, ...facts }, host, owner), hostConfig(facts).UsernsMode]).toEqual([inside, namespace]);
  });

  test('SELinux labels are turned off only where the daemon uses them', () => {
    expect(hostConfig({}).SecurityOpt).toEqual(['no-new-privileges']);
    expect(hostConfig({ selinux: true }).SecurityOpt).toEqual(['no-new-privileges', 'label=disable']);
  });

  test('a daemon with no control groups still holds processes down, and refuses the limits that it would drop', () => {
    const facts = { canLimit: {} };
    expect(spec(facts).Cmd.join(' ')).toContain('ulimit -u 99');
    expect(() => hostConfig(facts, { cpus: 1 })).toThrow('cannot limit cpu');
    expect(hostConfig({}, { cpus: 64 }).NanoCpus).toBe(4e9);
  });
});

describe('dependency folders', () => {
  function targets(platform, project) {
    return dependencyVolumes(platform, project, () => listManifests(project)).map(({ target }) =>
      target.slice(project.length + 1),
    );
  }

  test('get a volume each on macOS, and none on Linux', () => {
    const names = [
      'package.json',
      'packages/ui/package.json',
      'node_modules/dep/package.json',
      'api/pyproject.toml',
      'api/requirements.txt',
      'env/pyvenv.cfg',
      'core/Cargo.toml',
      'linked/package.json',
      'README.md',
    ];
    const { project } = workspace(Object.fromEntries(names.map((name) => [name, ''])));
    symlinkSync('../node_modules', join(project, 'linked/node_modules'));
    expect(targets('darwin', project).sort()).toEqual([
      'api/.venv',
      'core/target',
      'env',
      'node_modules',
      'packages/ui/node_modules',
    ]);
    expect(targets('linux', project)).toEqual([]);
  });

  test('are never shared between projects or folders', () => {
    const volumes = ['/a/app', '/b/app'].flatMap((project) =>
      dependencyVolumes('darwin', project, () => ['package.json', 'x/package.json']),
    );
    expect(new Set(volumes.map((volume: any) => volume.name)).size).toBe(4);
  });
});

test.for([
  [
    { 'kernel.apparmor_restrict_unprivileged_userns': '1' },
    'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted',
    'profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }',
  ],
  [
    { 'kernel.apparmor_restrict_unprivileged_userns': '1' },
    'bwrap: setting up uid map: Permission denied',
    'apparmor_parser',
  ],
  [
    { 'kernel.unprivileged_userns_clone': '0' },
    'bwrap: No permissions to create new namespace',
    'unprivileged_userns_clone=1',
  ],
  [{}, 'bwrap: Creating new namespace failed: Operation not permitted', 'inside another container'],
] as any[])('a refused namespace gets its own fix: %j', ([settings, said, fix]) => {
  expect(explainFailure(said, '/usr/bin/bwrap', (name) => settings[name])).toContain(fix);
  expect(explainFailure("bwrap: Can't find source path /x", '/usr/bin/bwrap', (name) => settings[name])).not.toContain(
    fix,
  );
});

test('a control group goes below ours in version 1, and beside it in version 2', () => {
  expect(parentGroup('3:cpuset:/x\n2:cpu,cpuacct:/job\n0::/\n', 'cpu')).toEqual({
    path: '/sys/fs/cgroup/cpu/job',
    unified: false,
  });
  expect(parentGroup('0::/user.slice/app.scope\n', 'pids')).toEqual({
    path: '/sys/fs/cgroup/user.slice',
    unified: true,
  });
});

test.for([
  [{}, 'ok', '6.8'],
  [{ release: '5.15.0-91' }, 'warn', '5.19'],
  [{ release: '4.19.0' }, 'fail', 'too old'],
  [{ ptraceScope: 2 }, 'fail', 'ptrace_scope=1'],
  [{ hasSeccomp: false }, 'fail', 'CONFIG_SECCOMP_FILTER'],
] as any[])('doctor on a kernel with %j', ([change, status, detail]) => {
  const kernel = { release: '6.8.0', architecture: 'x64', hasSeccomp: true, ptraceScope: 1, ...change };
  expect(checkKernel(kernel)).toEqual({ status, detail: expect.stringContaining(detail) });
});

test("a Dockerfile's inputs are read from COPY, ADD and ARG", async () => {
  const lines = [
    'FROM a',
    '# COPY no /',
    'copy --chown=1:1 a ./b/ \\',
    '  # note',
    '  c /to/',
    'ADD --chown="1" ["with space", \\',
    '  "/to"]',
    'COPY --from=x /built /',
    'COPY src/*.ts /',
    'COPY . .',
    '# ARG SANDBOX_IMAGE',
    'ARG ONE=1 TWO',
  ];
  for (const ending of ['\n', '\r\n'])
    expect(await dockerfileInputs(lines.join(ending))).toEqual({
      copied: ['a', 'b', 'c', 'with space', 'src', ''],
      buildArguments: ['ONE', 'TWO'],
    });
  expect((await dockerfileInputs('# escape=`\nFROM a\nCOPY one `\n two /to')).copied).toEqual(['one', 'two']);
});
