// The three-way decision for one checkout's HEAD.
import { join } from 'node:path';
import type { GitFiles } from '../files/git-files.js';
import { isLinked } from '../host/locate.js';
import type { Move } from '../host/repository.js';
import { hostCheckout, type Checkout, type Mirror } from '../mirror/mirror.js';
import type { OperationFiles } from '../files/operation.js';
import type { StagedPlan } from './park-staged.js';
import { BOTH_MOVED, type RefPlan } from './plan-refs.js';
import { isObjectId, parseRef, resolveHead, symbolicTarget, type Refs } from '../files/refs.js';
import type { IndexPlan } from './sync-index.js';

export interface CheckoutPlan {
  checkout: Checkout;
  outward?: Move;
  inward?: Move;
  /** Whether both sides will be at one commit. If not, their indexes are not merged, as each is relative to its own HEAD. */
  inStep: boolean;
  index?: IndexPlan;
  staged?: StagedPlan;
  operation: OperationFiles;
}

interface Sides {
  inside: GitFiles;
  insideRefs: Refs;
  hostRefs: Refs;
  /** Gains a detached HEAD that must be parked. */
  plan: RefPlan;
  fixed(name: string): string | undefined;
}

function commitAfter(head: string, refs: Refs, moves: readonly Move[]): string | undefined {
  return resolveHead(head, (name) => (moves.find((move) => move.name === name) ?? { to: refs.get(name) }).to);
}

/** Nothing when the checkout is gone on either side. */
export async function planHead(
  mirror: Mirror,
  checkout: Checkout,
  { inside, insideRefs, hostRefs, plan, fixed }: Sides,
): Promise<CheckoutPlan | undefined> {
  const name = join(checkout.path, 'HEAD');
  const seen = parseRef(inside.read(name));
  const theirs = await hostCheckout(mirror, checkout).head();
  if (seen === undefined || theirs === undefined) return undefined;
  if (theirs === checkout.movingTo) checkout.head = theirs;
  if (isLinked(mirror) && theirs !== checkout.head) mirror.ownBranch = symbolicTarget(theirs) ?? mirror.ownBranch;
  // If the session is on a branch that it may not move, the host gets a detached HEAD at the same commit.
  // Otherwise the next session there would start on that branch, and could move it.
  const branch = symbolicTarget(seen);
  const isForeign =
    branch !== undefined &&
    seen !== theirs &&
    seen !== checkout.head &&
    (fixed(branch) !== undefined || !branch.startsWith('refs/heads/'));
  const ours = isForeign ? insideRefs.get(branch) : seen;
  const result: CheckoutPlan = { checkout, inStep: false, operation: new Map() };
  if (ours === undefined || (isForeign && !isObjectId(ours))) return result;

  if (ours === theirs) checkout.head = ours;
  else if (ours === checkout.head) result.inward = { name, from: seen, to: theirs };
  else if (theirs === checkout.head) result.outward = { name: 'HEAD', from: theirs, to: ours };
  else if (isObjectId(ours)) plan.parking.push({ name, to: ours, why: BOTH_MOVED });

  result.inStep =
    commitAfter(result.inward?.to ?? seen, insideRefs, plan.inward) ===
    commitAfter(result.outward?.to ?? theirs, hostRefs, plan.outward);
  return result;
}
