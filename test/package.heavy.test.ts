// The package as a user gets it: installed outside the checkout, and run by someone who cannot write to it.
import { execFile } from 'node:child_process';
import { chmodSync, cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { packageFile } from '../runner/common/package-files.js';
import { isRoot, ordinaryUser, thisUser, workspaceOf } from './engine/support.js';
import { describeEachEngine } from './support/engines.js';
import { DROPDB } from './support/stand-ins.js';

const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd })).stdout.trim();

/** A copy, as packing builds, and other tests are using this checkout's build. */
async function copyOfCheckout(scratch) {
  const copy = join(scratch, 'checkout');
  const files = await run(packageFile(), 'git', 'ls-files', '--cached', '--others', '--exclude-standard');
  for (const file of files.split('\n')) cpSync(packageFile(file), join(copy, file));
  return copy;
}

const SOURCES = {
  async 'npm pack'(copy) {
    symlinkSync(packageFile('node_modules'), join(copy, 'node_modules'));
    return join(copy, await run(copy, 'npm', 'pack', '--silent'));
  },
  async 'a git URL'(copy) {
    await run(copy, 'sh', '-c', 'git init -q && git add -A && git -c user.name=a -c user.email=a@b commit -qm a');
    return `git+file://${copy}`;
  },
};

describe.each(Object.keys(SOURCES))('installed from %s', (source) => {
  let scratch;
  beforeAll(async () => {
    scratch = mkdtempSync('/var/tmp/sandbox-test-package-');
    chmodSync(scratch, 0o755);
    await run(
      scratch,
      'npm',
      'install',
      '--global',
      '--install-links',
      '--prefix',
      scratch,
      await SOURCES[source](await copyOfCheckout(scratch)),
    );
  });
  afterAll(() => rmSync(scratch, { recursive: true, force: true }));

  describeEachEngine('it', (engine) => {
    const user = isRoot ? ordinaryUser({ inDockerGroup: engine === 'docker' }) : thisUser;
    const command = () => [...user.command().slice(0, -1), join(scratch, 'bin/sandbox')];

    test('runs, refuses and rolls back', async () => {
      const space = workspaceOf({ ...user, command }, engine, { ...DROPDB, 'a.txt': 'one\n' });
      const read = () => readFileSync(join(space.project, 'a.txt'), 'utf8');
      const { status, stderr } = await space.run('echo two > a.txt; git commit -qam two; bin/dropdb prod');
      expect([status, read()], stderr).toEqual([126, 'two\n']);
      expect((await space.start(['rollback', '--yes']).done).status).toBe(0);
      expect(read()).toBe('one\n');
    });
  });
});
