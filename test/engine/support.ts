import { execFileSync, spawn } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll } from 'vitest';
import { attempt } from '../../runner/common/debug.js';
import { packageFile } from '../../runner/common/package-files.js';
import { runtimeFiles } from '../../runner/engine/runtime-files.js';
import { BIN, workspace } from '../support/cli.js';

export const isRoot = process.getuid() === 0;
export const NEEDS_ROOT = !isRoot && 'it needs root';
export const ORDINARY_UID = 4242;

export const dockerSocket = () => process.env.DOCKER_HOST.slice('unix://'.length);

/** The command lines of the host's processes that mention `mark`. */
export function processesWith(mark: string) {
  const lines = readdirSync('/proc').map((pid) =>
    attempt('it has gone', () => readFileSync(`/proc/${pid}/cmdline`, 'utf8')),
  );
  return lines.filter((line) => line?.includes(mark));
}

/** A copy of the built package, and of Node, that any user can read wherever the checkout is. */
export function publicInstall() {
  const install = { root: '', command: [] as string[] };
  beforeAll(() => {
    install.root = mkdtempSync('/var/tmp/sandbox-test-install-');
    const files = { ...runtimeFiles(), images: packageFile('images'), policies: packageFile('policies') };
    for (const [name, path] of Object.entries(files)) cpSync(path, join(install.root, name), { recursive: true });
    const node = process.execPath.startsWith('/usr/') ? process.execPath : join(install.root, 'bin/node');
    if (!existsSync(node)) cpSync(process.execPath, node);
    execFileSync('chmod', ['-R', 'a+rX', install.root]);
    install.command = [node, join(install.root, 'dist/sandbox.cjs')];
  });
  afterAll(() => rmSync(install.root, { recursive: true, force: true }));
  return install;
}

export interface Runner {
  uid: number;
  /** The words that start the built command. */
  command(): string[];
  env?(): Record<string, string>;
  /** For an engine that is not driven by `run --engine`: what stands in for `workspaceOf`. */
  open?(files): any;
}

export const thisUser: Runner = { uid: process.getuid(), command: () => [process.execPath, BIN] };

/** A user with no rights but, when asked for, those of the Docker socket's group. Only root can become it. */
export function ordinaryUser({ inDockerGroup }): Runner {
  const install = publicInstall();
  const groups = () => (inDockerGroup ? `--groups=${statSync(dockerSocket()).gid}` : '--clear-groups');
  return {
    uid: ORDINARY_UID,
    command: () => ['setpriv', `--reuid=${ORDINARY_UID}`, `--regid=${ORDINARY_UID}`, groups(), ...install.command],
    env: () => ({ PATH: '/usr/local/bin:/usr/bin:/bin' }),
  };
}

/** A workspace whose commands run as `runner`, who is given its files before each. */
export function workspaceOf(runner: Runner, engine: string, files = {}) {
  const space = workspace(files);
  mkdirSync(space.state);
  function start(args: string[], env = {}) {
    if (runner.uid !== process.getuid()) execFileSync('chown', ['-hR', `${runner.uid}:${runner.uid}`, space.root]);
    const [program, ...words] = [...runner.command(), ...args];
    const options = { cwd: space.project, env: { ...space.env, ...runner.env?.(), ...env } };
    const child = spawn(program, words, { ...options, stdio: ['ignore', 'pipe', 'pipe'], timeout: 100_000 });
    const status = new Promise((resolve) => child.on('exit', resolve));
    const done = Promise.all([status, text(child.stdout), text(child.stderr)]);
    return { child, done: done.then(([code, stdout, stderr]) => ({ status: code, stdout, stderr })) };
  }
  const launch = (script: string, { flags = [], env = {} } = {}) =>
    start(['run', '--engine', engine, ...flags, '--', 'bash', '-c', script], env);
  return { ...space, start, launch, run: (script: string, options = {}) => launch(script, options).done };
}
