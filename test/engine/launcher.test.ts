import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageFile } from '../../runner/common/package-files.js';
import { findProgram } from '../../runner/host/programs.js';
import { workspace, writeFiles } from '../support/cli.js';

// The script is real. npm, apt-get and id are stand-ins, so that the test changes nothing on this machine.
const NPM = `#!/bin/sh
echo "npm $1" >> "$CALLS"; echo noise; cat > /dev/null
[ "$1" = ci ] && mkdir -p node_modules && : > node_modules/.package-lock.json && exit
[ -z "$BROKEN" ] && mkdir -p dist && echo 'if (process.argv[2] === "doctor") process.exit(1); process.stdin.pipe(process.stdout); process.exitCode = 7' > dist/sandbox.cjs
`;

function checkout() {
  const space = workspace({}, { git: false });
  const [root, bin, calls] = ['check out', 'bin', 'calls'].map((name) => join(space.root, name));
  for (const name of ['sandbox', 'scripts/setup.sh', 'package.json', 'package-lock.json'])
    cpSync(packageFile(name), join(root, name));
  mkdirSync(join(root, 'runner'));
  writeFiles(bin, {
    npm: NPM,
    'apt-get': '#!/bin/sh\necho "apt-get $*" | grep -o "install.*" >> "$CALLS"\n',
    id: '#!/bin/sh\necho $UID\n',
  });
  for (const name of ['node', 'sh', 'cat', 'dirname', 'find', 'grep', 'mkdir', 'uname'])
    symlinkSync(findProgram(name, process.env.PATH), join(bin, name));
  function launch(args: string[], env = {}) {
    writeFiles(space.root, { calls: '' });
    const options = {
      cwd: space.project,
      env: { PATH: bin, CALLS: calls, UID: '0', ...env },
      input: 'typed',
      encoding: 'utf8',
    } as const;
    const { status, stdout, stderr } = spawnSync(join(root, 'sandbox'), args, options);
    return { status, stdout, stderr, calls: readFileSync(calls, 'utf8').split('\n').filter(Boolean) };
  }
  return { root, launch };
}

test('./sandbox installs and builds once, again after an edit, and leaves stdin and stdout to the command', () => {
  const { root, launch } = checkout();
  expect(launch(['ls'])).toMatchObject({ status: 7, stdout: 'typed', calls: ['npm ci', 'npm run'] });
  expect(launch(['ls'])).toEqual({ status: 7, stdout: 'typed', stderr: '', calls: [] });
  utimesSync(join(root, 'dist/.built'), 1, 1);
  expect(launch(['ls']).calls).toEqual(['npm run']);
});

test('./sandbox runs nothing after a failed build', () => {
  expect(checkout().launch(['ls'], { BROKEN: '1' })).toMatchObject({
    status: 125,
    stdout: '',
    stderr: expect.stringContaining('the build failed'),
  });
});

test('with no daemon, ./sandbox installs bubblewrap as root, and never unasked for anyone else', () => {
  const { launch } = checkout();
  expect(launch(['run', '--', 'true']).calls).toContain('install --no-install-recommends bubblewrap');
  expect(launch(['run', '--engine', 'docker', '--', 'true']).calls).toEqual([]);
  expect(launch(['run', '--', 'true'], { UID: '1000' })).toMatchObject({
    calls: [],
    stderr: expect.stringContaining('not installed: bubblewrap'),
  });
});
