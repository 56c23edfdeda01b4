// Joins what a session and the user committed at the same time. Both worked on the same files, so no file is touched.
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isWithin } from '../../common/files.js';
import { listSome, printable } from '../../common/text.js';
import { toRaw, toText, type RawPath } from '../../common/raw-path.js';
import { shortName, symbolicTarget } from '../files/refs.js';
import { withDraftIndex } from '../host/draft-index.js';
import { GITLINK_MODE, rawFields, treeChanges, type Version } from '../host/listings.js';
import { isLinked, locateRepository } from '../host/locate.js';
import { commitAsUser, mergeTrees, refuseHalfDone, type MergedTrees } from '../host/merging.js';
import { returnToOwner } from '../host/owner.js';
import type { HostRepository } from '../host/repository.js';
import { uncommittedPaths } from '../worktree/status.js';
import { clearApart } from './apart.js';
import { PARKED_INDEX } from './park-staged.js';
import { parkedPrefix } from './park.js';

export interface Reconciled {
  /** Each branch that now has both sides' commits. */
  joined: { name: string; commit: string }[];
  /** Files that both sides committed differently. The merge has the version that is on disk, or else the user's. */
  chosen: string[];
  /** Files that the session had staged, and that are staged again. */
  staged: string[];
  /** Files that the merge changes, and that are still as the user's commit has them, as after a `git stash`. */
  notOnDisk: string[];
  /** What stays parked, and why. */
  left: { ref: string; why: string }[];
}

/** By path. Undefined stands for no file. */
type Entries = Map<RawPath, Version | undefined>;

/** What `to` has at each path where it differs from `from`. */
async function changedEntries(host: HostRepository, from: string, to: string): Promise<Entries> {
  return new Map((await treeChanges(host, from, to)).map(({ path, after }) => [path, after]));
}

/** The tree of a merge in the checkout. Whoever wrote a file last has already settled a conflict in it. */
async function settleConflicts(
  host: HostRepository,
  merged: MergedTrees,
  ours: string,
  theirs: string,
): Promise<string> {
  const differing = ['diff', '--name-only', '-z', '--no-renames', '--no-ext-diff', theirs, '--'];
  const unlikeTheirs = new Set(await rawFields(host, differing));
  const toOurs = await changedEntries(host, merged.tree, ours);
  const toTheirs = await changedEntries(host, merged.tree, theirs);
  const chosen: Entries = new Map();
  for (const path of merged.conflicts.map(toRaw)) {
    const side = unlikeTheirs.has(path) ? toOurs : toTheirs;
    if (side.has(path)) chosen.set(path, side.get(path));
  }
  return withDraftIndex(host, async (index) => {
    await index.run(['read-tree', merged.tree]);
    await index.setEntries([...chosen]);
    return index.run(['write-tree']);
  });
}

class Reconciliation {
  private readonly result: Reconciled = { joined: [], chosen: [], staged: [], notOnDisk: [], left: [] };
  private readonly prefix: string;
  private readonly reason: { reason: string };

  constructor(
    private readonly host: HostRepository,
    private readonly session: { id: string; isLive: boolean },
  ) {
    this.prefix = parkedPrefix(session.id);
    this.reason = { reason: `sandbox reconcile ${session.id}` };
  }

  async run(): Promise<Reconciled> {
    const { host, prefix, result } = this;
    await host.refuseBusyIndex();
    const refs = await host.refs();
    const current = symbolicTarget(await host.head()) ?? 'HEAD';
    const inUse = await host.checkedOutBranches();
    for (const [ref, theirs] of refs) {
      if (!ref.startsWith(prefix) || ref === prefix + PARKED_INDEX) continue;
      const name = ref === `${prefix}HEAD` ? 'HEAD' : `refs/${ref.slice(prefix.length)}`;
      if (name === current) await this.joinCurrent(name, theirs);
      else if (!name.startsWith('refs/heads/') || isLinked(host)) this.leave(ref, 'it is no branch of this checkout');
      else if (inUse.includes(name)) this.leave(ref, 'another worktree has that branch checked out');
      else await this.joinOther(name, refs.get(name), theirs, ref);
      if (result.joined.at(-1)?.name === shortName(name))
        await host.moveRefs([{ name: ref, from: theirs }], this.reason);
    }
    const staged = refs.get(prefix + PARKED_INDEX);
    if (staged) await this.restage(staged);
    returnToOwner(host);
    if (result.joined.length > 0 || result.left.length === 0) clearApart(this.session.id);
    return result;
  }

  private leave(ref: string, why: string): void {
    this.result.left.push({ ref, why });
  }

  /** A commit that has both, where one of them does. */
  private async later(ours: string | undefined, theirs: string): Promise<string | undefined> {
    if (ours === undefined || (await this.host.isAncestor(ours, theirs))) return theirs;
    return (await this.host.isAncestor(theirs, ours)) ? ours : undefined;
  }

  private commit(tree: string, ours: string, theirs: string): Promise<string> {
    return commitAsUser(this.host, tree, [ours, theirs], `Merge the commits of sandbox session ${this.session.id}`);
  }

  private async move(name: string, from: string | undefined, to: string): Promise<void> {
    if (from !== to) await this.host.moveRefs([{ name, from, to }], this.reason);
    this.result.joined.push({ name: shortName(name), commit: to });
  }

  private async joinOther(name: string, ours: string | undefined, theirs: string, ref: string): Promise<void> {
    const later = await this.later(ours, theirs);
    if (later) return this.move(name, ours, later);
    const { tree, conflicts } = await mergeTrees(this.host, ours!, theirs);
    if (conflicts.length === 0) return this.move(name, ours, await this.commit(tree, ours!, theirs));
    this.leave(
      ref,
      `it conflicts in ${listSome(conflicts)}. Switch to ${printable(shortName(name))}, and \`git merge\` it`,
    );
  }

  private async joinCurrent(name: string, theirs: string): Promise<void> {
    const { host } = this;
    refuseHalfDone(host);
    const ours = await host.resolve('HEAD');
    let joined = await this.later(ours, theirs);
    if (joined === undefined) {
      const merged = await mergeTrees(host, ours!, theirs);
      const tree = merged.conflicts.length > 0 ? await settleConflicts(host, merged, ours!, theirs) : merged.tree;
      this.result.chosen.push(...merged.conflicts);
      joined = await this.commit(tree, ours!, theirs);
    }
    // The index goes first: should we be killed between the two, a second run finds the branch still to be joined.
    const entries = await changedEntries(host, ours ?? (await this.emptyTree()), joined);
    const dirty = new Set(await uncommittedPaths(host));
    await this.stage(entries);
    const stillDirty = new Set(await rawFields(host, ['diff-files', '--name-only', '-z']));
    this.result.notOnDisk = [...entries.keys()].filter((path) => !dirty.has(path) && stillDirty.has(path)).map(toText);
    await this.move(name, ours, joined);
  }

  private async restage(commit: string): Promise<void> {
    const { host } = this;
    const ref = this.prefix + PARKED_INDEX;
    const parent = await host.resolve(`${commit}^`);
    if (parent && !(await host.isAncestor(parent, 'HEAD')))
      return this.leave(ref, 'it is what the session staged on a commit that this branch does not have');
    const entries = await changedEntries(host, parent ?? (await this.emptyTree()), commit);
    const passedOver = await this.stage(entries);
    this.result.staged = [...entries.keys()].filter((path) => !passedOver.includes(path)).map(toText);
    if (passedOver.length > 0) return this.leave(ref, `you have staged your own ${listSome(passedOver.map(toText))}`);
    await host.moveRefs([{ name: ref, from: commit }], this.reason);
  }

  private emptyTree(): Promise<string> {
    return this.host.run(['mktree']);
  }

  /** Puts entries in the index, except where the user has staged something else. Returns those paths. */
  private stage(entries: Entries): Promise<RawPath[]> {
    const { host } = this;
    return withDraftIndex(host, async (index) => {
      index.copyReal();
      const head = (await host.resolve('HEAD')) ?? (await this.emptyTree());
      const users = await changedEntries(host, head, await index.run(['write-tree']));
      await index.setEntries(
        [...entries].filter(([path, version]) => !users.has(path) && !this.mustWait(path, version)),
      );
      await index.refresh();
      await index.install();
      return [...entries.keys()].filter(
        (path) => users.has(path) && !isDeepStrictEqual(users.get(path), entries.get(path)),
      );
    });
  }

  /** The user's `git status` runs git in each submodule, so one that the agent made waits for the session's end. */
  private mustWait(path: RawPath, version: Version | undefined): boolean {
    if (!this.session.isLive || version?.mode !== GITLINK_MODE) return false;
    const submodule = locateRepository(join(this.host.tree!, toText(path)));
    return !submodule || !isWithin(submodule.gitDirectory, this.host.gitDirectory);
  }
}

/** `host` is a checkout. A session that still runs must be frozen. */
export function reconcile(host: HostRepository, session: { id: string; isLive: boolean }): Promise<Reconciled> {
  return new Reconciliation(host, session).run();
}
