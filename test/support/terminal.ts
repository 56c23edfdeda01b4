import { execFileSync } from 'node:child_process';
import { spawn } from 'node-pty';
import { expect, onTestFinished, vi } from 'vitest';
import { BIN } from './cli.js';

export const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 25 });

const sh = (script) => execFileSync('sh', ['-c', script], { encoding: 'utf8' });

/** A user's shell on a real terminal, in a workspace, with `sandbox` defined. */
export function terminal({ project, env, sandbox }, { columns = 100, rows = 40 } = {}) {
  const pty = spawn('bash', ['--norc', '--noprofile', '-i'], {
    name: 'xterm-256color',
    cols: columns,
    rows,
    cwd: project,
    env: { ...env, PS1: 'host> ' },
  });
  let [all, seen] = ['', 0];
  pty.onData((text) => (all += text));
  const exited = new Promise((resolve) => pty.onExit(resolve));
  onTestFinished(async () => {
    pty.kill('SIGHUP');
    await exited;
    // A session that was hung up on still takes its last checkpoint.
    await sandbox(['wait']);
  });
  pty.write(`alias sandbox='${process.execPath} ${BIN}'\r`);
  return {
    pty,
    type: (keys) => pty.write(keys),
    output: () => all,
    /** Waits until a job is in the foreground, and has put the terminal in raw mode. */
    takenByJob: () =>
      until(() => {
        const [foreground, name] = sh(`ps -o tpgid= -o tty= -p ${pty.pid}`).trim().split(/\s+/);
        expect(Number(foreground)).not.toBe(pty.pid);
        expect(sh(`stty -a </dev/${name}`)).toContain('-icanon');
      }),
    /** Waits for text that comes after the last that was waited for, and returns all up to it. */
    async sees(text) {
      await until(() => expect(all.slice(seen)).toContain(text));
      return all.slice(seen, (seen = all.indexOf(text, seen) + text.length));
    },
  };
}
