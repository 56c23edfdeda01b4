import { spawn } from 'node:child_process';
import { readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { workspace } from '../support/cli.js';
import { until } from '../support/terminal.js';

test('a command says whom it waits for, and gives up once that process is suspended', async () => {
  const w = workspace({ 'a.txt': 'one\n' });
  await w.run('bwrap', 'rm a.txt');
  const holder = spawn('sleep', ['600']);
  onTestFinished(() => void holder.kill('SIGKILL'));
  const ticks = readFileSync(`/proc/${holder.pid}/stat`, 'utf8').split(' ')[21];
  const lock = join(w.state, 'projects', readdirSync(join(w.state, 'projects'))[0], 'snapshots/lock');
  writeFileSync(join(lock, `${holder.pid}-0-${readlinkSync('/proc/self/ns/pid')}:${ticks}`), '');

  const diff = w.start(['diff']);
  await until(() => expect(diff.output.stderr).toContain(`waiting for sandbox process ${holder.pid}`));
  holder.kill('SIGSTOP');
  expect(await diff.done).toMatchObject({ status: 125, stderr: expect.stringContaining(`kill -CONT ${holder.pid}`) });
  holder.kill('SIGKILL');
  expect((await w.sandbox(['diff'])).stdout).toContain('a.txt');
});
