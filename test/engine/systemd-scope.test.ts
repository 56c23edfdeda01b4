import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { systemdScope } from '../../runner/engine/bwrap/systemd-scope.js';
import { readHost } from '../../runner/host/host.js';
import { workspace, writeFiles } from '../support/cli.js';

function scope(delegated, limits) {
  const { root, project } = workspace({}, { git: false });
  writeFiles(root, {
    'bin/systemd-run': '',
    'user.slice/user-1000.slice/user@1000.service/cgroup.controllers': delegated,
  });
  chmodSync(join(root, 'bin/systemd-run'), 0o755);
  const host = { ...readHost(), uid: 1000, env: { PATH: join(root, 'bin'), XDG_RUNTIME_DIR: root, KEY: 'secret' } };
  return systemdScope(host, { project, limits: { processes: 100, ...limits } }, root);
}

test("asks the user's systemd for each limit, with no swap", () => {
  const { outside, env } = scope('cpu memory pids\n', { memoryBytes: 1 << 30, cpus: 1.5 });
  expect(outside.slice(1).join(' ')).toBe(
    '--user --scope --quiet --collect --property=MemoryMax=1073741824 --property=MemorySwapMax=0 --property=CPUQuota=150%',
  );
  expect(Object.keys(env)).toEqual(['XDG_RUNTIME_DIR']);
});

test('refuses a limit that systemd would accept and not apply', () => {
  expect(() => scope('cpuset memory pids\n', { cpus: 1 })).toThrow('bwrap cannot limit cpu here');
});
