// The worktrees of `sandbox run --worktree`. They live in our state directory, so the checkout sees nothing new.
import { existsSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SandboxError } from '../../common/errors.js';
import { withLock } from '../../common/lock.js';
import type { Reporter } from '../../common/reporter.js';
import { printable } from '../../common/text.js';
import { stateDirectory } from '../../state/home.js';
import { projectKey } from '../../state/projects.js';
import { HostRepository } from '../host/repository.js';
import { fieldsOf, git, gitBytes, tryGit, type GitOptions } from '../host/run.js';
import { locateRepository } from '../host/locate.js';
import { isRefName, shortName, symbolicTarget } from '../files/refs.js';

export interface Worktree {
  name: string;
  path: string;
  branch: string;
  /** The checkout that it was asked for from. */
  checkout: string;
}

export interface WorktreeStatus extends Worktree {
  /** Commits that the checkout's HEAD lacks, and the reverse. */
  ahead: number;
  behind: number;
  /** Changed and untracked paths. */
  uncommitted: number;
}

export function repositoryOf(checkout: string): HostRepository {
  const repository = HostRepository.ofCheckout(checkout);
  if (repository) return repository;
  throw new SandboxError(
    `${printable(checkout)} is not a git checkout, and a worktree needs one. Run \`git init\` and commit first.`,
  );
}

/** Options for a git that works on this checkout's files. */
export function inCheckout(checkout: string, more: Partial<GitOptions> = {}): GitOptions {
  return {
    ...more,
    cwd: checkout,
    trees: [checkout],
    gitDirectory: repositoryOf(checkout).gitDirectory,
    env: { GIT_WORK_TREE: checkout, ...more.env },
  };
}

function homeOf(checkout: string): string {
  return realpathSync(
    stateDirectory('worktrees', projectKey(repositoryOf(checkout).commonDirectory.replace(/\/\.git$/, ''))),
  );
}

export function worktreeNamed(checkout: string, name: string): Worktree {
  if (!/^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]{0,63}$/u.test(name) || !isRefName(`refs/heads/${name}`)) {
    throw new SandboxError(
      `"${printable(name)}" cannot name a worktree. Use up to 64 letters, digits, "_", "-" and ".".`,
    );
  }
  return { name, path: join(homeOf(checkout), name), branch: `sandbox/${name}`, checkout };
}

function namesIn(checkout: string): string[] {
  const home = homeOf(checkout);
  return readdirSync(home)
    .filter((name) => !name.startsWith('.') && locateRepository(join(home, name)))
    .sort();
}

export function findWorktree(checkout: string, name: string): Worktree {
  const worktree = worktreeNamed(checkout, name);
  if (locateRepository(worktree.path)) return worktree;
  const names = namesIn(checkout);
  throw new SandboxError(
    `this repository has no worktree named ${name}. ${names.length > 0 ? `It has: ${names.join(', ')}.` : 'Make one with `sandbox run --worktree NAME -- COMMAND`.'}`,
  );
}

/** Git's own list of worktrees is not safe against two writers. */
export function withWorktreeList<T>({ path }: Worktree, work: () => Promise<T>): Promise<T> {
  return withLock(join(path, '../.lock'), work);
}

export function withWorktree<T>({ path, name }: Worktree, work: () => Promise<T>): Promise<T> {
  return withLock(join(path, `../.lock-${name}`), work);
}

async function register(worktree: Worktree): Promise<void> {
  const { checkout, branch, path } = worktree;
  const has = async (revision: string): Promise<boolean> =>
    (await tryGit(['rev-parse', '-q', '--verify', revision], inCheckout(checkout))).status === 0;
  const resumes = await has(`refs/heads/${branch}`);
  if (!resumes && !(await has('HEAD')))
    throw new SandboxError(`${printable(checkout)} has no commit yet, and a worktree starts from one. Commit first.`);
  await withWorktreeList(worktree, async () => {
    // Git still lists a worktree whose directory was deleted by hand.
    if (resumes) await tryGit(['worktree', 'remove', '--force', path], inCheckout(checkout));
    await git(
      [
        'worktree',
        'add',
        '-q',
        '--no-checkout',
        ...(resumes ? [path, branch] : ['--no-track', '-b', branch, path, 'HEAD']),
      ],
      inCheckout(checkout),
    );
  });
}

export interface WorktreeRequest {
  checkout: string;
  name: string;
  /** Ignored paths to bring along, as gitignore patterns, beside the usual ones. */
  include?: readonly string[];
  reporter: Reporter;
}

/** Makes the worktree and its branch, or finds them as an earlier session left them. */
export async function ensureWorktree({
  checkout,
  name,
  include = [],
  reporter,
}: WorktreeRequest): Promise<Worktree & { created: boolean }> {
  const worktree = worktreeNamed(checkout, name);
  const { path } = worktree;
  const unfinished = join(path, `../.unfinished-${name}`);
  return withWorktree(worktree, async () => {
    if (existsSync(unfinished)) rmSync(path, { recursive: true, force: true });
    if (locateRepository(path)) return { ...worktree, created: false };
    if (existsSync(path))
      throw new SandboxError(
        `${printable(path)} is no longer a worktree of this repository. Move it away, or choose another name.`,
      );
    writeFileSync(unfinished, '');
    await register(worktree);
    const { populate } = await import('./populate.js');
    await git(['read-tree', '--reset', '-u', 'HEAD'], inCheckout(path, { config: { 'checkout.workers': '0' } }));
    await populate(inCheckout(checkout), inCheckout(path), include, reporter);
    rmSync(unfinished);
    return { ...worktree, created: true };
  });
}

export function headOf(checkout: string): Promise<string> {
  return git(['rev-parse', '--verify', 'HEAD'], inCheckout(checkout));
}

/** By default git is kept out of submodules' own files, whose config a running agent may have written. */
export async function uncommittedPaths(
  checkout: string,
  { inSubmodules = false, encoding = 'utf8' as BufferEncoding } = {},
): Promise<string[]> {
  const args = ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all'];
  const listing = await gitBytes(
    [...args, `--ignore-submodules=${inSubmodules ? 'none' : 'dirty'}`],
    inCheckout(checkout),
  );
  return fieldsOf(listing.toString(encoding)).map((line) => line.slice(3));
}

async function statusOf(worktree: Worktree): Promise<WorktreeStatus> {
  const { path, checkout } = worktree;
  const [uncommitted, head] = await Promise.all([uncommittedPaths(path), repositoryOf(path).head()]);
  // It fails, and both are 0, when either side is on a branch with no commit.
  const range = `${symbolicTarget(head) ?? head}...HEAD`;
  const { stdout } = await tryGit(['rev-list', '--left-right', '--count', range, '--'], inCheckout(checkout));
  const [ahead = 0, behind = 0] = stdout.toString().split('\t').map(Number);
  return {
    ...worktree,
    branch: shortName(symbolicTarget(head) ?? '(detached)'),
    ahead,
    behind,
    uncommitted: uncommitted.length,
  };
}

/** The worktrees of this checkout's repository; none when it is no repository. */
export async function listWorktrees(checkout: string): Promise<WorktreeStatus[]> {
  if (!locateRepository(checkout)) return [];
  return Promise.all(namesIn(checkout).map((name) => statusOf(worktreeNamed(checkout, name))));
}
