import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';

export const CREATE = (file = 'app.db', mode = 'wal') =>
  `sqlite3 ${file} "pragma journal_mode=${mode}; create table t(v); insert into t values('start')" >/dev/null`;

/** Inserts a row, and leaves it in the WAL as a killed server does. */
export const crashAfter = (value, file = 'app.db') =>
  `sqlite3 ${file} '.dbconfig no_ckpt_on_close on' "insert into t values('${value}')" >/dev/null`;

export function rows(p, file = 'app.db') {
  expect(p.sh(`sqlite3 ${file} 'pragma integrity_check'`)).toBe('ok');
  return p.sh(`sqlite3 ${file} 'select * from t'`).replaceAll('\n', ' ');
}

/** Starts a script on the host, and waits until it prints `ready`. */
export async function background(p, script, options = {}) {
  const child = spawn('bash', ['-c', script], { cwd: p.project, env: p.env, detached: true, ...options });
  const closed = once(child, 'close');
  let [output, isOver] = ['', false];
  void closed.then(() => (isOver = true));
  const stop = async (signal = 'SIGKILL') => {
    if (!isOver) process.kill(-child.pid, signal);
    await closed;
  };
  onTestFinished(() => stop());
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (part) => (output += part));
  await expect.poll(() => output, { timeout: 60_000 }).toContain('ready');
  return { pid: child.pid, stop };
}
