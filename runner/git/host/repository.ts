// A real repository on the host. Running git in it, reading its state, moving its refs and writing its index all go here.
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { basename, dirname, join } from 'node:path';
import { SandboxError } from '../../common/errors.js';
import { flushToDisk, unlessMissing } from '../../common/files.js';
import { printable } from '../../common/text.js';
import { GitFiles, stampOf } from '../files/git-files.js';
import {
  isObjectId,
  parseRef,
  PER_WORKTREE_REF,
  readLooseRefs,
  readRefs,
  symbolicTarget,
  type RefCache,
  type Refs,
} from '../files/refs.js';
import { isolateFailures } from './isolate-failures.js';
import { isLinked, locateRepository, type Repository } from './locate.js';
import { clearAbandoned, withClaim } from './lock-claims.js';
import { otherOwner } from './owner.js';
import { asLines, gitFailure, readRestrictions, spawnGit, tryGit, type GitOptions, type GitResult } from './run.js';

export interface CommandOptions extends Pick<GitOptions, 'config' | 'env' | 'input'> {
  /** The lock files that this git takes, as absolute paths. Should it be killed, they are removed. */
  locks?: readonly string[];
}

export interface Move {
  name: string;
  /** What the ref must be now. None when it must not exist. */
  from?: string;
  /** None for a deletion. */
  to?: string;
  /** Moves it from whatever it is. */
  force?: boolean;
}

export interface MoveOptions {
  /** For the reflog. */
  reason: string;
  /** Keeps a reflog for a ref outside `refs/heads`, too. */
  logged?: boolean;
  env?: Record<string, string>;
}

export interface IndexUpdate {
  /** The `stampOf` the index that this one is meant to replace. Without it, any is replaced. */
  over?: string;
  modified?: Date;
}

/** For commits that are only ever a means, so that a user with no identity is never stopped by them. */
export const OUR_IDENTITY = {
  GIT_AUTHOR_NAME: 'sandbox',
  GIT_AUTHOR_EMAIL: 'sandbox@localhost',
  GIT_COMMITTER_NAME: 'sandbox',
  GIT_COMMITTER_EMAIL: 'sandbox@localhost',
};

function refCommand({ name, from, to, force }: Move): string {
  const old = isObjectId(from) ? from : '';
  if (to === undefined) return `delete ${name}\0${old}\0`;
  return from === undefined && !force ? `create ${name}\0${to}\0` : `update ${name}\0${to}\0${old}\0`;
}

/** A git that ends by itself lets go of its locks, or says that it could not. Any other lock is someone else's. */
function mayHaveLeft({ status, stderr }: GitResult, lock: string): boolean {
  return status < 0 || (stderr.includes('unable to unlink') && stderr.includes(basename(lock)));
}

export class HostRepository implements Repository {
  readonly gitDirectory: string;
  readonly commonDirectory: string;

  /** With no `tree`, git is kept out of every working tree. */
  constructor(
    { gitDirectory, commonDirectory }: Repository,
    readonly tree?: string,
  ) {
    this.gitDirectory = gitDirectory;
    this.commonDirectory = commonDirectory;
  }

  /** The repository whose checkout is exactly this directory, for work on its files. */
  static ofCheckout(tree: string): HostRepository | undefined {
    const located = locateRepository(tree);
    return located && new HostRepository(located, tree);
  }

  /** HEAD, the index and a half-done merge or rebase. */
  get files(): GitFiles {
    return GitFiles.trusted(this.gitDirectory, otherOwner(this));
  }

  /** Git shares one stash among all worktrees. Here each has its own, so that no agent pops another's. */
  get stashRef(): string {
    return isLinked(this) ? `refs/sandbox/stash/${basename(this.gitDirectory)}` : 'refs/stash';
  }

  get usesReftable(): boolean {
    return GitFiles.trusted(this.commonDirectory).stat('reftable/tables.list') !== undefined;
  }

  // Running git

  private options({ config, env, input }: CommandOptions): GitOptions {
    const { gitDirectory, commonDirectory, tree } = this;
    const cwd = tree ?? gitDirectory;
    const mainCheckout = basename(commonDirectory) === '.git' ? dirname(commonDirectory) : undefined;
    const trees = [tree, mainCheckout].filter((path) => path !== undefined);
    // Work on the repository alone is short, and is better finished than cut off by Ctrl-C.
    return { cwd, gitDirectory, trees, config, input, env: { GIT_WORK_TREE: cwd, ...env }, sheltered: !tree };
  }

  /** Git's output as bytes. A failure throws, with git's own words. */
  async bytes(args: readonly string[], { locks, ...options }: CommandOptions = {}): Promise<Buffer> {
    const attempt = (): Promise<GitResult> => this.attempt(args, options);
    const { status, stdout, stderr } = await (locks
      ? withClaim(this.commonDirectory, locks, attempt, mayHaveLeft)
      : attempt());
    if (status !== 0) throw gitFailure(args, this.tree ?? this.gitDirectory, stderr);
    return stdout;
  }

  /** Like `bytes`, as text without its last newline. */
  async run(args: readonly string[], options?: CommandOptions): Promise<string> {
    return (await this.bytes(args, options)).toString().replace(/\n$/, '');
  }

  /** For a command that answers no with status 1. Any other failure throws, so that it never passes for an answer. */
  async ask(args: readonly string[], options: Omit<CommandOptions, 'locks'> = {}): Promise<GitResult> {
    const result = await this.attempt(args, options);
    if (result.status !== 0 && result.status !== 1)
      throw gitFailure(args, this.tree ?? this.gitDirectory, result.stderr);
    return result;
  }

  /** Runs git to its end, whatever its status. */
  attempt(args: readonly string[], options: Omit<CommandOptions, 'locks'> = {}): Promise<GitResult> {
    return tryGit(args, this.options(options));
  }

  /** For a caller that streams. Pass the child to `gitExit` at once. */
  spawn(args: readonly string[], options: Omit<CommandOptions, 'locks'> = {}): ChildProcessWithoutNullStreams {
    return spawnGit(args, this.options(options));
  }

  /** The filters that never run on the host, since a session could have written their programs. */
  async withheldFilters(): Promise<string[]> {
    return (await readRestrictions(this.options({}))).withheldFilters;
  }

  // Reading

  /** From git's files where there are any: a session reads them at its start and at each checkpoint. */
  async refs(cache: RefCache = new Map()): Promise<Refs> {
    if (this.usesReftable) {
      const format = '--format=%(refname) %(if)%(symref)%(then)ref: %(symref)%(else)%(objectname)%(end)';
      const listing = await this.run(['for-each-ref', format]);
      return new Map([...listing.matchAll(/^([^ \n]+) ([^\n]+)/gm)].map(([, name = '', value = '']) => [name, value]));
    }
    const refs = await readRefs(GitFiles.trusted(this.commonDirectory), cache);
    if (!isLinked(this)) return refs;
    for (const name of refs.keys()) if (PER_WORKTREE_REF.test(name)) refs.delete(name);
    return readLooseRefs(GitFiles.trusted(this.gitDirectory), cache, 'refs', refs);
  }

  /** An object id, or `ref: NAME`. */
  async head(): Promise<string | undefined> {
    if (!this.usesReftable) return parseRef(GitFiles.trusted(this.gitDirectory).read('HEAD'));
    const { status, stdout } = await this.attempt(['symbolic-ref', '-q', 'HEAD']);
    return status === 0 ? `ref: ${stdout.toString().trimEnd()}` : this.resolve('HEAD');
  }

  /** The id that a revision names, if any. */
  async resolve(revision: string): Promise<string | undefined> {
    const { status, stdout } = await this.ask(['rev-parse', '-q', '--verify', '--end-of-options', revision]);
    return status === 0 ? stdout.toString().trimEnd() : undefined;
  }

  async isAncestor(ancestor: string, commit: string): Promise<boolean> {
    return (await this.ask(['merge-base', '--is-ancestor', ancestor, commit])).status === 0;
  }

  /** The branches that any worktree of the repository has checked out. */
  async checkedOutBranches(): Promise<string[]> {
    const format = '--format=%(if)%(worktreepath)%(then)%(refname)%(end)';
    return (await this.run(['for-each-ref', format, 'refs/heads'])).split('\n').filter(Boolean);
  }

  /** Those of these objects that the repository lacks. */
  async missing(ids: readonly string[], { env }: Pick<CommandOptions, 'env'> = {}): Promise<Set<string>> {
    if (ids.length === 0) return new Set();
    const answers = await this.run(['cat-file', '--batch-check=%(objectname)', '--buffer'], {
      env,
      input: asLines(ids),
    });
    return new Set(answers.match(/^\w+(?= missing$)/gm));
  }

  // Writing

  /** The lock files that git takes to change these refs. */
  refLocks(names: readonly string[]): string[] {
    const homeOf = (name: string): string =>
      name === 'HEAD' || PER_WORKTREE_REF.test(name) ? this.gitDirectory : this.commonDirectory;
    const shared = ['packed-refs.lock', 'packed-refs.new', 'reftable/tables.list.lock'];
    return [
      // Git also writes HEAD's reflog when it moves the current branch.
      ...[...new Set([...names, 'HEAD'])].map((name) => join(homeOf(name), `${name}.lock`)),
      ...shared.map((name) => join(this.commonDirectory, name)),
    ];
  }

  /** Moves each ref that it can, and only from the value that was seen. Returns the moves that git refused, with why. */
  async tryMoveRefs(moves: readonly Move[], { reason, logged, env }: MoveOptions): Promise<Map<Move, string>> {
    const update = (some: readonly Move[]): Promise<string> =>
      this.run(['update-ref', ...(logged ? ['--create-reflog'] : []), '-m', reason, '-z', '--stdin'], {
        env,
        input: some.map((move) => `option no-deref\0${refCommand(move)}`).join(''),
        locks: this.refLocks(some.map(({ name }) => name)),
      });
    const point = async (some: readonly Move[]): Promise<void> => {
      for (const { name, to } of some)
        await this.run(['symbolic-ref', '-m', reason, name, symbolicTarget(to)!], { locks: this.refLocks([name]) });
    };
    // Deletions go first and apart, so that `a` can give way to `a/b`.
    const deletions = moves.filter(({ to }) => to === undefined);
    const updates = moves.filter(({ to }) => isObjectId(to));
    const pointers = moves.filter(({ to }) => symbolicTarget(to));
    return new Map([
      ...(await isolateFailures(deletions, update)),
      ...(await isolateFailures(updates, update)),
      ...(await isolateFailures(pointers, point)),
    ]);
  }

  /** Like `tryMoveRefs`, but a refusal throws. */
  async moveRefs(moves: readonly Move[], options: MoveOptions): Promise<void> {
    const [why] = (await this.tryMoveRefs(moves, options)).values();
    if (why !== undefined) throw new SandboxError(why);
  }

  /** Git flushes a ref's content, but not the directory that names it. */
  flushRefs(names: readonly string[]): void {
    const directories = [this.gitDirectory, ...names.map((name) => dirname(join(this.commonDirectory, name)))];
    for (const directory of new Set(directories)) unlessMissing(() => flushToDisk(directory));
  }

  async setConfig(key: string, value: string): Promise<void> {
    await this.run(['config', '--', key, value], { locks: [join(this.commonDirectory, 'config.lock')] });
  }

  /**
   * Replaces the index under git's own lock, or with no content removes it.
   * Returns the new one's stamp; undefined when another git holds the lock, or the index is no longer `over`.
   */
  async tryWriteIndex(
    content: Uint8Array | undefined,
    { over, modified }: IndexUpdate = {},
  ): Promise<string | undefined> {
    const { files } = this;
    const stampNow = (): string => stampOf(files.stat('index'));
    await clearAbandoned(this.gitDirectory);
    let stamp: string | undefined;
    const whileLocked = (): void => {
      stamp = stampNow();
    };
    files.swap('index', content, () => over === undefined || over === stampNow(), {
      modified,
      whileLocked,
      flush: true,
    });
    return stamp;
  }

  /** Like `tryWriteIndex`, but a refusal throws. */
  async writeIndex(content: Uint8Array | undefined, update: IndexUpdate = {}): Promise<void> {
    if ((await this.tryWriteIndex(content, update)) !== undefined) return;
    await this.refuseBusyIndex();
    throw new SandboxError(`another git changed the index in ${printable(this.gitDirectory)} meanwhile. Try again.`);
  }

  /** So that work which needs the index stops before it has changed anything. */
  async refuseBusyIndex(): Promise<void> {
    await this.clearAbandoned();
    if (!this.files.stat('index.lock')) return;
    throw new SandboxError(
      `${printable(this.gitDirectory)}/index.lock exists. Let the git that is running finish, or remove the file if none is, and try again.`,
    );
  }

  /** Removes the locks and drafts that a killed `sandbox` left. */
  async clearAbandoned(): Promise<void> {
    for (const directory of new Set([this.commonDirectory, this.gitDirectory])) await clearAbandoned(directory);
  }
}
