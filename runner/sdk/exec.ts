// The SDK's two ways to run a command: as streams, or to its end.
import { resolve } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { ignoring } from '../common/debug.js';
import { SandboxError } from '../common/errors.js';
import { formatBytes } from '../common/text.js';
import { definedVariables } from '../config/options.js';
import type { LiveSession } from '../session/live.js';

export interface SpawnOptions {
  /** Relative to where the session started. */
  cwd?: string;
  /** Added to the session's. */
  env?: Record<string, string>;
  /** In milliseconds. The command's process group is then killed. */
  timeout?: number;
  /** Kills it too, and the call rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface Process {
  stdin: Writable;
  /** Read both: the command waits for a reader that falls behind. */
  stdout: Readable;
  stderr: Readable;
  /** 126 is a refusal, 127 not found, and 128 + N signal N. */
  exited: Promise<{ exitCode: number; timedOut: boolean }>;
  kill(signal?: NodeJS.Signals): void;
}

export interface ExecOptions extends SpawnOptions {
  input?: string | Uint8Array;
  onStdout?(text: string): void;
  onStderr?(text: string): void;
}

export interface ExecResult {
  exitCode: number;
  stdout: string;
  stderr: string;
  timedOut: boolean;
}

const MAX_OUTPUT_CHARACTERS = 256 << 20;

export function spawnIn(session: LiveSession, command: string | readonly string[], options: SpawnOptions): Process {
  const { cwd = '.', env, timeout, signal } = options;
  const words = [command].flat();
  if (words.length === 0 || words.some((word) => typeof word !== 'string' || word.includes('\0'))) {
    throw new SandboxError('a command is a string of shell, or a list of words, with no NUL in it.');
  }
  signal?.throwIfAborted();
  const running = session.start({
    argv: words,
    shell: typeof command === 'string',
    cwd: resolve(session.parts.cwd, cwd),
    env: env && definedVariables(env),
  });
  let timedOut = false;
  const kill = (): void => running.signal('SIGKILL');
  const expire = (): void => {
    timedOut = true;
    kill();
  };
  const timer = timeout ? setTimeout(expire, Math.min(timeout, 2 ** 31 - 1)) : undefined;
  signal?.addEventListener('abort', kill);
  const exited = running.exited
    .finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', kill);
    })
    .then((exitCode) => {
      signal?.throwIfAborted();
      return { exitCode, timedOut };
    });
  exited.catch(ignoring('nobody waits for a server that runs until the session closes'));
  const { stdin, stdout, stderr } = running;
  return { stdin, stdout, stderr, exited, kill: (name = 'SIGTERM') => running.signal(name) };
}

export async function execIn(
  session: LiveSession,
  command: string | readonly string[],
  options: ExecOptions,
): Promise<ExecResult> {
  const child = spawnIn(session, command, options);
  async function collect(stream: Readable, onText?: (text: string) => void): Promise<string> {
    let all = '';
    stream.setEncoding('utf8').on('data', (text: string) => {
      onText?.(text);
      all += text;
      if (all.length <= MAX_OUTPUT_CHARACTERS) return;
      child.kill('SIGKILL');
      stream.destroy(
        new SandboxError(`the output is over ${formatBytes(MAX_OUTPUT_CHARACTERS)}. Stream it with spawn.`),
      );
    });
    return finished(stream).then(() => all);
  }
  child.stdin.end(options.input?.length ? options.input : undefined);
  const outputs = [collect(child.stdout, options.onStdout), collect(child.stderr, options.onStderr)] as const;
  const [ending, stdout, stderr] = await Promise.all([child.exited, ...outputs]);
  return { ...ending, stdout, stderr };
}
