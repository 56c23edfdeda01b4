// The one way that the host runs git. A working tree may hold what an agent wrote, so nothing in it is ever run.
import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { delimiter, isAbsolute } from 'node:path';
import { hasCode, SandboxError } from '../../common/errors.js';
import { printable } from '../../common/text.js';

export interface GitOptions {
  cwd: string;
  /** Names the repository outright, so that git does not search for one from `cwd`. */
  gitDirectory?: string;
  /** Settings for this run only. */
  config?: Record<string, string>;
  env?: Record<string, string>;
  input?: string | Uint8Array;
  /** Out of reach of Ctrl-C, a hang-up, or a kill of our process group. */
  sheltered?: boolean;
}

export interface GitResult {
  /** -1 after a signal. */
  status: number;
  stdout: Buffer;
  stderr: string;
}

const INERT_CONFIG = {
  'core.hooksPath': '/dev/null',
  'core.fsmonitor': 'false',
  'gc.auto': '0',
  'maintenance.auto': 'false',
  'submodule.recurse': 'false',
  'log.showSignature': 'false',
};

const INERT_ENV = {
  LC_ALL: 'C',
  // No transport at all, or a partial clone would fetch any object that an agent names.
  GIT_ALLOW_PROTOCOL: '',
  GIT_NO_LAZY_FETCH: '1',
  GIT_NO_REPLACE_OBJECTS: '1',
  GIT_OPTIONAL_LOCKS: '0',
  GIT_TERMINAL_PROMPT: '0',
  GIT_EDITOR: ':',
};

/** Git's other variables redirect it to another repository, index or program: a hook that calls us has them set. */
const KEPT_GIT_VARIABLE = /^GIT_(EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|(AUTHOR|COMMITTER)_(NAME|EMAIL))$/;

/** `npx` and an active virtualenv put directories of the project on PATH, where an agent could leave a `git`. */
const PROJECT_BIN = /\/(node_modules\/\.bin|\.?venv\/bin)\/?$/;

function environment({ gitDirectory, config, env }: GitOptions): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !name.startsWith('GIT_') || KEPT_GIT_VARIABLE.test(name),
  );
  const path = (process.env.PATH ?? '').split(delimiter).filter((bin) => isAbsolute(bin) && !PROJECT_BIN.test(bin));
  const settings = Object.entries({ ...INERT_CONFIG, ...config });
  return {
    ...Object.fromEntries(inherited),
    ...INERT_ENV,
    PATH: path.join(delimiter) || undefined,
    GIT_DIR: gitDirectory,
    // Unlike `-c`, these take a key with `=` in it.
    GIT_CONFIG_COUNT: String(settings.length),
    ...Object.fromEntries(
      settings.flatMap(([key, value], index) => [
        [`GIT_CONFIG_KEY_${index}`, key],
        [`GIT_CONFIG_VALUE_${index}`, value],
      ]),
    ),
    ...env,
  };
}

/** Starts git for a caller that streams. Pass the child to `gitExit` at once. */
export function spawnGit(args: readonly string[], options: GitOptions): ChildProcessWithoutNullStreams {
  const child = spawn('git', args, { cwd: options.cwd, env: environment(options), detached: options.sheltered });
  // Git may exit before it has read everything; its status says why.
  child.stdin.on('error', () => {});
  if (options.input !== undefined) child.stdin.end(options.input);
  return child;
}

export function gitExit(child: ChildProcessWithoutNullStreams): Promise<Omit<GitResult, 'stdout'>> {
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr = (stderr + text).slice(-8192)));
  return new Promise((resolve, reject) => {
    child.on('error', (error) =>
      reject(hasCode(error, 'ENOENT') ? new SandboxError('git was not found on PATH. Install git 2.38+.') : error),
    );
    child.on('close', (status) => resolve({ status: status ?? -1, stderr }));
  });
}

/** Runs git to its end, whatever its status. */
export async function tryGit(args: readonly string[], options: GitOptions): Promise<GitResult> {
  const child = spawnGit(args, { ...options, input: options.input ?? '' });
  const chunks: Buffer[] = [];
  child.stdout.on('data', (chunk: Buffer) => chunks.push(chunk));
  return { ...(await gitExit(child)), stdout: Buffer.concat(chunks) };
}

export function gitFailure(args: readonly string[], cwd: string, stderr: string): SandboxError {
  const reason = stderr.trim().split('\n').slice(-4).join(' ');
  return new SandboxError(printable(`git ${args[0]} failed in ${cwd}: ${reason}`));
}

/** Git's output as bytes. A failure throws, with git's own words. */
export async function gitBytes(args: readonly string[], options: GitOptions): Promise<Buffer> {
  const { status, stdout, stderr } = await tryGit(args, options);
  if (status !== 0) throw gitFailure(args, options.cwd, stderr);
  return stdout;
}

/** Git's output as text, without its last newline. A failure throws. */
export async function git(args: readonly string[], options: GitOptions): Promise<string> {
  return (await gitBytes(args, options)).toString().replace(/\n$/, '');
}

/** The records of git's `-z` output. */
export function fieldsOf(output: string): string[] {
  return output.split('\0').slice(0, -1);
}
