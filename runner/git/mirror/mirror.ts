// A mirror is one real repository, its private directory, and what the two last agreed on.
// It is plain JSON, so that another process can finish an import after a crash.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { unlessMissing } from '../../common/files.js';
import type { Setting } from '../files/config.js';
import { GitFiles, type Owner } from '../files/git-files.js';
import type { HashName } from '../files/index-file.js';
import { type Repository } from '../host/locate.js';
import { HostRepository } from '../host/repository.js';

/** A HEAD and an index: the repository's own, or those of a linked worktree that lies in the project. */
export interface Checkout {
  /** Relative to the git directory on both sides: empty, or `worktrees/NAME`. */
  path: string;
  head?: string;
  /** Like a mirror's `moving`, for HEAD. */
  movingTo?: string;
  /** The stamp of each side's index file. */
  index: { inside: string; host: string };
  /** For each file of a half-done merge or rebase, a digest of each side's. */
  operation: Record<string, { inside?: string; host?: string }>;
}

export interface Mirror extends Repository {
  /** The working tree, when there is one. */
  tree?: string;
  /** Tells the real git directory from one that an agent has put at its path. */
  identity: string;
  /** The private directory is `prefix` below `root`. An agent can replace anything but `root`. */
  root: string;
  prefix: string;
  /** A directory of the host alone. */
  scratch: string;
  /** Where the real objects are seen from inside. A submodule that was cloned inside borrows none. */
  borrowedAt?: string;
  hash: HashName;
  isPartial: boolean;
  /** The only branch that a linked worktree may move. */
  ownBranch?: string;
  refs: Record<string, string>;
  /** Noted before the host's refs are moved, so that after a crash our own moves do not pass for the user's. */
  moving?: { name: string; to?: string }[];
  /** What was parked, by the name that it has inside. */
  parked: Record<string, string>;
  stash: string[];
  checkouts: Checkout[];
  /** The settings that the host gave, and a digest of the config file as it was written. */
  settings: Setting[];
  configDigest: string;
  /** The length of HEAD's reflog as it was copied in. */
  reflogBytes: number;
}

/** What all the mirrors of a session share. */
export interface MirrorContext {
  session: string;
  project: string;
  /** Who owns the project's files, as the host sees it and as the container does. */
  owners: { host: Owner; inside: Owner };
  /** Paths of the project that are mount points inside. */
  immovable?: readonly string[];
}

/** Git never removes this file, so without it the directory has been wiped or made anew. */
export const MARKER = 'sandbox-mirror';

/** Only root can work in another user's project, and must then give its files away. */
export function foreignOwner({ owners }: MirrorContext): Owner | undefined {
  return process.getuid?.() === 0 && owners.host.uid !== 0 ? owners.host : undefined;
}

export function insideFiles(mirror: Mirror, context: MirrorContext): GitFiles {
  return GitFiles.untrusted(mirror.root, foreignOwner(context)).at(mirror.prefix);
}

export function hostCheckout(
  { gitDirectory, commonDirectory }: Repository,
  { path }: Pick<Checkout, 'path'>,
): HostRepository {
  return new HostRepository({ gitDirectory: join(gitDirectory, path), commonDirectory });
}

export function newCheckout(path: string): Checkout {
  return { path, index: { inside: '', host: '' }, operation: {} };
}

export function identityOf(directory: string): string {
  const stats = unlessMissing(() => statSync(directory, { bigint: true }));
  return stats ? String(stats.ino) : '';
}

/** The stash is a list, and is kept in step as one. Our own refs stay on the host. */
export function isMirrored(ref: string): boolean {
  return ref !== 'refs/stash' && !ref.startsWith('refs/sandbox/');
}
