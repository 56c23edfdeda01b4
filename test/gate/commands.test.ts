// How the supervisor starts a command, and carries it to its end.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { withFrozenSession } from '../../runner/session/control/client.js';
import { BIN, workspace } from '../support/cli.js';
import { describeEachEngine, describeOneEngine } from '../support/engines.js';
import { openSession } from '../support/sdk.js';
import { terminal } from '../support/terminal.js';

describeEachEngine('a command', (engine) => {
  test('may be named by one of its own descriptors', async () => {
    const { run } = workspace({ hello: '#!/bin/sh\necho hello\n' });
    expect((await run(engine, '/dev/stdin <hello; /dev/fd/3 3<hello')).stdout).toBe('hello\nhello\n');
  });

  test('inherits nothing that the user’s shell has open', () => {
    const { project, env } = workspace();
    const script = `${process.execPath} ${BIN} run --engine ${engine} -- ls /proc/self/fd 200<"$HOME"`;
    expect(execFileSync('bash', ['-c', script], { cwd: project, env, encoding: 'utf8' })).toBe('0\n1\n2\n3\n');
  });

  test('on a terminal loses none of its last output', async () => {
    // The supervisor's own terminal then holds several reads' worth when the command ends.
    const screen = terminal(workspace({ lines: `${'x'.repeat(79)}\n`.repeat(3000) + 'the last line\n' }));
    for (let round = 0; round < 5; round++) {
      screen.type(`sandbox run --engine ${engine} -- cat lines; echo "status $?"\r`);
      expect((await screen.sees('status 0')).slice(-100)).toContain('the last line');
    }
  });

  test('on a terminal inherits no descriptor of it but the usual three', async () => {
    const screen = terminal(workspace());
    screen.type(`sandbox run --engine ${engine} -- sh -c 'echo "open:" $(ls /proc/self/fd) .'\r`);
    await screen.sees('open: 0 1 2 3 .');
  });
});

describeOneEngine('a command', (engine) => {
  test('gets variables whose names no shell could have', async () => {
    const { session } = await openSession(engine);
    const env = { 'discovery.type': 'single-node', 'INPUT_NODE-VERSION': '20' };
    expect((await session.exec(['printenv', ...Object.keys(env)], { env })).stdout).toBe('single-node\n20\n');
  });

  test('does not start while the session is frozen', async () => {
    const { session, project } = await openSession(engine);
    let result;
    await withFrozenSession(session.id, async () => {
      result = session.exec(['touch', 'made']);
      await sleep(1000);
      expect(existsSync(join(project, 'made'))).toBe(false);
    });
    expect([(await result).exitCode, existsSync(join(project, 'made'))]).toEqual([0, true]);
  });

  // A variable with such a name brings in bash, which is /bin/sh anyway on Fedora and Arch.
  test('on a terminal has job control and its own stderr when bash launches it', async () => {
    const screen = terminal(workspace());
    const script = 'echo re""ady; read a; echo "got $a" >&2; exit 5';
    screen.type(`sandbox run --engine ${engine} -e a.b=1 -- sh -c '${script}' 2>../errors\r`);
    await screen.sees('ready');
    screen.type('\x1a');
    await screen.sees('Stopped');
    screen.type('fg; echo "status $? $(cat ../errors)"\r');
    await screen.takenByJob();
    screen.type('more\r');
    await screen.sees('status 5 got more');
  });
});
