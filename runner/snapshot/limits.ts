// Keeps the store within its limits while a session runs: by deltas, by expiring old sessions, and last by thinning.
import type { Settings } from '../config/settings.js';
import { checkoutOf } from '../state/sessions.js';
import type { Checkpoint } from './checkpoint-log.js';
import { pruneProject } from './expiry.js';
import type { Recorder } from './recorder.js';
import { compact, type Effort } from './store/compact.js';
import { hasReaders } from './store/readers.js';
import { MOST_PACKS } from './store/store.js';
import { thin, thinnable } from './thinning.js';

/** New versions of old files are turned into deltas once they take this much, and more than all the rest. */
const REWRITTEN_BYTES = 8 << 20;
/** To look for deltas in more than this would hold up the next command for too long. */
const MOST_FOR_DELTAS = 256 << 20;
/** Thinning aims at this share of the limit, so that it is not needed again at once. */
const THINNED_SHARE = 0.7;
/** The sizes are looked at again when this share of the smaller limit has been added. */
const STEP_SHARE = 0.05;

export class StoreLimits {
  /** They hold nothing that this session could free. */
  private readonly packsAtStart: string[];
  /** With those that were too much to look for deltas in, and how much of the session's own they hold. */
  private settled: { packs: string[]; bytes: number };
  private seen: Checkpoint;
  /** What the checkpoints after the start took when they were last compacted. */
  private compacted = 0;
  /** Since then: all that they added, and the part that did not make the project larger. */
  private added = 0;
  private rewritten = 0;
  private checkpoints = 0;
  private addedUnchecked = 0;

  constructor(
    private readonly recorder: Recorder,
    private readonly settings: Settings,
  ) {
    this.packsAtStart = recorder.store.packs();
    this.settled = { packs: this.packsAtStart, bytes: 0 };
    this.seen = recorder.start;
  }

  /** Call it after each checkpoint, without the store's lock. It mostly does nothing. */
  async keep(): Promise<void> {
    const { store, record } = this.recorder;
    const { maxSnapshotBytes, maxStoreBytes } = this.settings;
    if (!this.countNew() || hasReaders(store)) return;
    if (this.unsettled > MOST_FOR_DELTAS) {
      this.settled = { packs: store.packs(), bytes: this.own };
      this.rewritten = 0;
    }
    const isWasteful =
      (this.checkpoints > 1 && this.rewritten > Math.max(REWRITTEN_BYTES, this.unsettled - this.rewritten)) ||
      store.packs().length > this.settled.packs.length + MOST_PACKS;
    const wantsDeltas = isWasteful && this.unsettled < store.room();
    if (!wantsDeltas && this.addedUnchecked < STEP_SHARE * Math.min(maxSnapshotBytes, maxStoreBytes)) return;
    this.addedUnchecked = 0;
    if (wantsDeltas) await store.locked(() => this.compact(this.settled.packs));
    if (store.size() > maxStoreBytes) await pruneProject(checkoutOf(record), this.settings);
    if (this.excess() > 0) await store.locked(() => this.thinToFit());
  }

  private countNew(): boolean {
    const fresh = this.recorder.log.read().filter(({ id }) => Number(id) > Number(this.seen.id));
    for (const one of fresh) {
      this.added += one.addedBytes;
      this.addedUnchecked += one.addedBytes;
      this.rewritten += Math.max(0, one.addedBytes - Math.max(0, one.bytes - this.seen.bytes));
      this.checkpoints++;
      this.seen = one;
    }
    return fresh.length > 0;
  }

  /** About what the checkpoints after the start take. */
  private get own(): number {
    return this.compacted + this.added;
  }

  private get unsettled(): number {
    return this.own - this.settled.bytes;
  }

  private excess(share = 1): number {
    const { maxSnapshotBytes, maxStoreBytes } = this.settings;
    return this.own - share * Math.min(maxSnapshotBytes, maxStoreBytes - (this.recorder.store.size() - this.own));
  }

  private async thinToFit(): Promise<void> {
    const { log, store } = this.recorder;
    const isNeeded = (): boolean => this.excess() > 0 && thinnable(log.read()).length > 0;
    if (!isNeeded()) return;
    // No checkpoint should go for room that deltas free.
    if (this.added > 0 && this.unsettled < store.room()) await this.compact(this.settled.packs);
    while (isNeeded()) {
      await thin(this.recorder, this.excess(THINNED_SHARE) / this.own);
      const effort = this.own < MOST_FOR_DELTAS ? 'deltas' : 'copy';
      this.settled = { packs: this.packsAtStart, bytes: 0 };
      if (!(await this.compact(this.packsAtStart, effort))) return;
    }
  }

  private async compact(keep: readonly string[], effort: Effort = 'deltas'): Promise<boolean> {
    const { store, record, start } = this.recorder;
    // After a failure, too, the next attempt waits for more to be added.
    this.rewritten = this.checkpoints = 0;
    if (!(await compact(store, effort, keep))) return false;
    this.compacted = await store.sizeHeldBy([record.id], start.commit);
    this.added = 0;
    return true;
  }
}
