// A scratch user, whose files can be put back as they were between one trial and the next.
import { execFileSync, spawn } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { BIN, writeFiles } from '../../support/cli.js';
import { removeGroupsOf } from '../support.js';

const COMMAND = [process.execPath, process.env.FAULT_COMMAND ?? BIN];

export function compileInjector(directory) {
  const injector = join(directory, 'inject');
  execFileSync('gcc', ['-O2', '-Wall', '-o', injector, join(import.meta.dirname, 'inject.c')]);
  return injector;
}

export const namesIn = (directory) => (existsSync(directory) ? readdirSync(directory) : []);

export function scratchUser(root, injector) {
  const [home, project, state, tmp] = ['home', 'home/project', 'state', 'tmp'].map((name) => join(root, name));
  const saved = `${root}.saved`;
  // Calls that go through io_uring cannot be traced.
  const env = { PATH: process.env.PATH, HOME: home, SANDBOX_HOME: state, TMPDIR: tmp, UV_USE_IO_URING: '0' };

  async function execute([program, ...args], cwd = project) {
    const child = spawn(program, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe', 'pipe'] });
    const [status, stdout, stderr, report] = await Promise.all([
      new Promise((resolve, reject) => child.on('error', reject).on('exit', (code, signal) => resolve(code ?? signal))),
      ...child.stdio.slice(1).map((stream: any) => text(stream)),
    ]);
    return { status, stdout, stderr, calls: report.split('\n').slice(0, -1) };
  }

  async function succeed(command, cwd = project) {
    const { status, stdout, stderr } = await execute(command, cwd);
    if (status !== 0) throw new Error(`${stderr.trim()}\n${command.join(' ')}\nexited with ${status}\n${stdout}`);
    return stdout.trimEnd();
  }

  const bounded = (args) => ['timeout', '--signal=KILL', '60', ...COMMAND, ...args];

  function empty() {
    removeGroupsOf({ state });
    rmSync(root, { recursive: true, force: true });
  }

  return {
    root,
    project,
    state,
    empty,
    path: (name) => join(project, name),
    sh: (script, cwd = project) => succeed(['bash', '-ec', script], cwd),
    /** Runs the built command, which must succeed. */
    sandbox: (args) => succeed(bounded(args)),
    attempt: (args) => execute(bounded(args)),
    /** Runs it with a fault at one call; see inject.c. */
    inject(args, { mode, call, gate }) {
      const stops = args[0] === 'run' ? 'all' : 'filtered';
      return execute([injector, mode, String(call), root, gate ? join(project, gate) : '', stops, ...COMMAND, ...args]);
    },

    /** Starts afresh, with one commit of these files. */
    async create(files) {
      empty();
      mkdirSync(tmp, { recursive: true });
      writeFiles(home, { '.gitconfig': '[user]\n\tname = Test User\n\temail = test@example.com\n' });
      writeFiles(project, files);
      await this.sh('git init -q -b main --template=; git add -A; git commit -qm first');
    },

    save: () => succeed(['cp', '-a', root, saved], '/'),

    /** The project and its `.git` keep their inodes, by which they are known. */
    async restore() {
      removeGroupsOf({ state });
      const kept = [root, home, project, join(project, '.git')];
      for (const directory of kept) {
        const paths = namesIn(directory).map((name) => join(directory, name));
        for (const path of paths.filter((one) => !kept.includes(one))) rmSync(path, { recursive: true });
      }
      await succeed(['cp', '-a', `${saved}/.`, root], '/');
    },
  };
}
