// Starts git. Nothing else in the product does, and no program that a session could have written is ever run.
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { debugCall, ignoring } from '../../common/debug.js';
import { hasCode, SandboxError } from '../../common/errors.js';
import { printable } from '../../common/text.js';
import { LIST_PROGRAMS, restrictPrograms, type Restrictions } from './configured-programs.js';
import { gitEnvironment, type GitOptions } from './environment.js';

export type { GitOptions };

export interface GitResult {
  /** -1 after a signal. */
  status: number;
  stdout: Buffer;
  stderr: string;
}

/** As we call them, these read no file of a working tree and move no ref, so no setting can make them run a program. */
const RUNS_NOTHING = new Set(
  `--version branch cat-file check-attr check-ignore config diff-tree for-each-ref index-pack log ls-tree merge-base mktree
   pack-objects prune repack rev-list rev-parse unpack-objects`.split(/\s+/),
);

function runsNothing([command = '', ...args]: readonly string[]): boolean {
  if (command === 'branch') return args[0] === '--show-current';
  return RUNS_NOTHING.has(command) || (command === 'ls-files' && args[0] === '--stage');
}

/** These would run git in each submodule, under settings that nobody has looked at. `.gitmodules` can ask for that. */
const ENTERS_SUBMODULES = ['status', 'diff', 'diff-files', 'diff-index'];

function outOfSubmodules([command = '', ...args]: readonly string[]): string[] {
  return [command, ...(ENTERS_SUBMODULES.includes(command) ? ['--ignore-submodules=dirty'] : []), ...args];
}

// Loaded on first use, as it would cost every hook call a millisecond.
const childProcess = (): typeof import('node:child_process') => process.getBuiltinModule('node:child_process');

/** Values may be secrets, so only the command and its options are logged. */
function logCall([command, ...args]: readonly string[], { cwd }: GitOptions): (outcome: string) => void {
  const flags = (): string[] => args.filter((arg) => arg.startsWith('-')).map((arg) => arg.replace(/=.*/s, ''));
  return debugCall(() => `git ${[command, ...flags()].join(' ')} at ${cwd}`);
}

function start(args: readonly string[], options: GitOptions): ChildProcessWithoutNullStreams {
  const done = logCall(args, options);
  const env = gitEnvironment(options);
  const child = childProcess().spawn('git', outOfSubmodules(args), {
    cwd: options.cwd,
    env,
    detached: options.sheltered,
  });
  child.on('close', (status, signal) => done(signal ?? `exit ${status}`));
  child.stdin.on('error', ignoring('git may exit before it has read everything, and its status says why'));
  if (options.input !== undefined) child.stdin.end(options.input.length > 0 ? options.input : undefined);
  return child;
}

/** Starts git for a caller that streams. Pass the child to `gitExit` at once. */
export function spawnGit(args: readonly string[], options: GitOptions): ChildProcessWithoutNullStreams {
  if (!runsNothing(args)) throw new Error(`git ${args[0]} may run a configured program, so it cannot be streamed`);
  return start(args, options);
}

export function gitExit(child: ChildProcessWithoutNullStreams): Promise<Omit<GitResult, 'stdout'>> {
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-8192);
  });
  return new Promise((resolve, reject) => {
    child.on('error', (error) =>
      reject(hasCode(error, 'ENOENT') ? new SandboxError('git was not found on PATH. Install git 2.38+.') : error),
    );
    child.on('close', (status) => resolve({ status: status ?? -1, stderr }));
  });
}

/** Read anew each time, since a setting can change at any moment. */
export async function readRestrictions(options: GitOptions): Promise<Restrictions> {
  const { status, stdout, stderr } = await tryGit(LIST_PROGRAMS, { ...options, input: '' });
  // 1 means that no setting matches.
  if (status !== 0 && status !== 1) throw gitFailure(LIST_PROGRAMS, options.cwd, stderr);
  return restrictPrograms(stdout.toString(), options);
}

/** Runs git to its end, whatever its status. */
export async function tryGit(args: readonly string[], options: GitOptions): Promise<GitResult> {
  const restricted = runsNothing(args) ? {} : (await readRestrictions(options)).config;
  const child = start(args, { ...options, config: { ...options.config, ...restricted }, input: options.input ?? '' });
  const chunks: Buffer[] = [];
  child.stdout.on('data', (chunk: Buffer) => chunks.push(chunk));
  return { ...(await gitExit(child)), stdout: Buffer.concat(chunks) };
}

/** Git ran, and failed. */
export class GitFailure extends SandboxError {}

export function gitFailure(args: readonly string[], cwd: string, stderr: string): GitFailure {
  const lines = stderr.trim().split('\n');
  // Git's advice can be longer than the cause, and follows it.
  const causes = lines.filter((line) => /^(fatal|error): /.test(line));
  const reason = (causes.length > 0 ? causes : lines).slice(-4).join(' ') || 'it was killed, or gave no reason';
  return new GitFailure(printable(`git ${args[0]} failed in ${cwd}: ${reason}`));
}

/** Git's output as text, without its last newline. A failure throws, with git's own words. */
export async function git(args: readonly string[], options: GitOptions): Promise<string> {
  const { status, stdout, stderr } = await tryGit(args, options);
  if (status !== 0) throw gitFailure(args, options.cwd, stderr);
  return stdout.toString().replace(/\n$/, '');
}

const ASKING = { timeout: 3000, maxBuffer: 64 << 20, encoding: 'utf8' } as const;

/** A question for the classifier, which cannot wait. The repository may be a stranger's, so no filter runs. Undefined when git fails. */
export function askGit(root: string, args: readonly string[]): string | undefined {
  const options = { cwd: root, trees: [root] };
  const ask = (words: readonly string[], config?: GitOptions['config']): { status: number | null; stdout: string } => {
    const done = logCall(words, options);
    const result = childProcess().spawnSync('git', outOfSubmodules(words), {
      ...ASKING,
      cwd: root,
      env: gitEnvironment({ ...options, config }),
    });
    done(`exit ${result.status}`);
    return result;
  };
  const listing = runsNothing(args) ? undefined : ask(LIST_PROGRAMS);
  if (listing && listing.status !== 0 && listing.status !== 1) return undefined;
  const { status, stdout } = ask(
    args,
    listing && restrictPrograms(listing.stdout, options, { runsFilters: false }).config,
  );
  return status === 0 ? stdout : undefined;
}

/** Input for git's `--stdin`. */
export function asLines(items: readonly string[]): string {
  return items.map((item) => `${item}\n`).join('');
}

/** The records of git's `-z` output. */
export function fieldsOf(output: string): string[] {
  return output.split('\0').slice(0, -1);
}
