// The three-way decision for every ref: which side moved, and whether it may move the other.
import { GitFiles } from '../files/git-files.js';
import { isLinked } from '../host/locate.js';
import type { Move } from '../host/repository.js';
import { hostCheckout, isMirrored, type Mirror } from '../mirror/mirror.js';
import { isObjectId, symbolicTarget, type Refs } from '../files/refs.js';

export interface Parking {
  name: string;
  to: string;
  why: string;
}

export interface RefPlan {
  outward: Move[];
  inward: Move[];
  parking: Parking[];
}

export const BOTH_MOVED = 'it also moved on the host';
const IN_PROGRESS = /^refs\/(bisect|rewritten)\//;
/** Not `refs/replace`, which would change what the host's git shows for any commit. */
const ORDINARY = /^refs\/(heads|tags|remotes|notes)\//;

/** The branches that are checked out, or being rebased, in worktrees outside this session. */
export async function branchesInUse(mirror: Mirror): Promise<Set<string>> {
  const host = GitFiles.trusted(mirror.gitDirectory);
  const branches = new Set<string>();
  for (const { name } of host.list('worktrees')) {
    const path = `worktrees/${name}`;
    if (mirror.checkouts.some((checkout) => checkout.path === path)) continue;
    const branch =
      symbolicTarget(await hostCheckout(mirror, { path }).head()) ??
      host.text(`${path}/rebase-merge/head-name`)?.trimEnd();
    if (branch) branches.add(branch);
  }
  return branches;
}

/** Why the session may not move this ref on the host; undefined when it may. */
export function whyFixed(mirror: Mirror, inUse: ReadonlySet<string>, name: string): string | undefined {
  if (IN_PROGRESS.test(name)) return undefined;
  if (!ORDINARY.test(name)) return 'only branches, tags and notes are imported';
  if (isLinked(mirror) && name !== mirror.ownBranch) return 'a worktree moves only its own branch';
  return inUse.has(name) ? 'another worktree has it checked out' : undefined;
}

/** Also records, in the mirror, every ref on which both sides have come to agree. */
export function planRefs(
  mirror: Mirror,
  inside: Refs,
  host: Refs,
  fixed: (name: string) => string | undefined,
): RefPlan {
  const plan: RefPlan = { outward: [], inward: [], parking: [] };
  const decide = (name: string): void => {
    const [ours, theirs, base] = [inside.get(name), host.get(name), mirror.refs[name]];
    if (ours === theirs) return ours === base ? undefined : agree(mirror, name, ours);
    if (!isMirrored(name)) return;
    if (ours === base) return void plan.inward.push({ name, from: ours, to: theirs });
    const isRemote = name.startsWith('refs/remotes/');
    // A worktree needs its branch, to be resumed and merged.
    if (ours === undefined && name === mirror.ownBranch) return;
    const why = fixed(name) ?? (theirs === base ? undefined : BOTH_MOVED);
    const isPlain = !symbolicTarget(theirs) && (ours === undefined || isObjectId(ours));
    if (why === undefined && (isPlain || (isRemote && name.endsWith('/HEAD'))))
      plan.outward.push({ name, from: theirs, to: ours });
    // A remote-tracking ref is not worth parking: the next fetch brings it again.
    else if (isObjectId(ours) && !isRemote)
      plan.parking.push({ name, to: ours, why: why ?? 'it is symbolic on the host' });
  };
  for (const name of inside.keys()) decide(name);
  for (const name of host.keys()) if (!inside.has(name)) decide(name);
  for (const name in mirror.refs) if (!inside.has(name) && !host.has(name)) delete mirror.refs[name];
  return plan;
}

export function agree(mirror: Mirror, name: string, value: string | undefined): void {
  delete mirror.parked[name];
  if (value === undefined) delete mirror.refs[name];
  else mirror.refs[name] = value;
}
