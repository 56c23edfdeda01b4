// Keeps the store within its limits while a session runs: by deltas, by expiring old sessions, and last by thinning.
import type { Settings } from '../config/settings.js';
import { checkoutOf } from '../state/sessions.js';
import { pruneProject } from './expiry.js';
import type { Recorder } from './recorder.js';
import { compact, packAsDeltas, type Effort } from './store/compact.js';
import { hasReaders } from './store/readers.js';
import { MOST_PACKS } from './store/store.js';
import { thin, thinnable } from './thinning.js';

/** New versions of old files are turned into deltas once they take this much, and more than all the rest. */
const REWRITTEN_BYTES = 8 << 20;
/** To look for deltas in more new content than this would take too long. */
const MOST_FOR_DELTAS = 256 << 20;
/** Thinning aims at this share of the limit, so that it is not needed again at once. */
const THINNED_SHARE = 0.7;
/** The sizes are looked at again when this share of the smaller limit has been added. */
const STEP_SHARE = 0.05;

interface Growth {
  checkpoints: number;
  added: number;
  /** The part of `added` that did not make the project larger. */
  rewritten: number;
}

export class StoreLimits {
  /** They hold nothing that this session could free. */
  private readonly packsAtStart: string[];
  /** The packs in which no deltas are looked for, and how much of `sessionBytes` they hold. */
  private skipped: { packs: string[]; bytes: number };
  /** What `sessionBytes` was at a checkpoint. The log says what has been added since. */
  private baseline = { id: 1, bytes: 0 };
  /** The latest checkpoint at which the sizes were compared with the limits. */
  private checkedId = 1;
  /** The search for deltas, while one runs beside the session. */
  private packing: Promise<void> | undefined;

  constructor(
    private readonly recorder: Recorder,
    private readonly settings: Settings,
    private readonly onFailure: (error: unknown) => void,
  ) {
    this.packsAtStart = recorder.store.packs();
    this.skipped = { packs: this.packsAtStart, bytes: 0 };
  }

  /** Call it after each checkpoint, without the store's lock. It takes time only when the store is over a limit. */
  async keep(): Promise<void> {
    if (!this.packing && hasReaders(this.recorder.store)) return;
    await this.enforce().catch(this.onFailure);
    if (this.packing || !this.wantsDeltas()) return;
    this.packing = this.makeDeltas()
      .catch(this.onFailure)
      .finally(() => {
        this.packing = undefined;
      });
  }

  /** After the last checkpoint. Nothing runs once it resolves. */
  async finish(): Promise<void> {
    await this.packing;
    await this.keep();
    await this.packing;
  }

  private get latestId(): number {
    return Number(this.recorder.log.read().at(-1)!.id);
  }

  private growthSince(id: number): Growth {
    const log = this.recorder.log.read();
    const growth = { checkpoints: 0, added: 0, rewritten: 0 };
    for (let at = log.length - 1; at > 0 && Number(log[at]!.id) > id; at--) {
      const { addedBytes, bytes } = log[at]!;
      growth.checkpoints++;
      growth.added += addedBytes;
      growth.rewritten += Math.max(0, addedBytes - Math.max(0, bytes - log[at - 1]!.bytes));
    }
    return growth;
  }

  /** About what the checkpoints after the start take. */
  private get sessionBytes(): number {
    return this.baseline.bytes + this.growthSince(this.baseline.id).added;
  }

  /** About what a search for deltas would have to read and write. */
  private get bytesToPack(): number {
    return this.sessionBytes - this.skipped.bytes;
  }

  private wantsDeltas(): boolean {
    const { store } = this.recorder;
    const { checkpoints, rewritten } = this.growthSince(this.baseline.id);
    const newContent = this.bytesToPack - rewritten;
    if (newContent > MOST_FOR_DELTAS) {
      this.skipped = { packs: store.packs(), bytes: this.sessionBytes };
      this.moveBaseline();
      return false;
    }
    const isWasteful =
      rewritten > Math.max(REWRITTEN_BYTES, newContent) ||
      store.packs().length > this.skipped.packs.length + MOST_PACKS;
    return checkpoints > 1 && isWasteful && this.bytesToPack < store.room();
  }

  private async makeDeltas(): Promise<void> {
    // First, so that after a failure the next attempt waits for more to be added.
    this.moveBaseline();
    await packAsDeltas(this.recorder.store, this.skipped.packs);
    await this.measure();
  }

  private moveBaseline(): void {
    this.baseline = { id: this.latestId, bytes: this.sessionBytes };
  }

  /** Replaces the baseline's estimate with what git counts. */
  private async measure(): Promise<void> {
    const { store, record, start } = this.recorder;
    const { added } = this.growthSince(this.baseline.id);
    this.baseline.bytes = Math.max(0, (await store.sizeHeldBy([record.id], start.commit)) - added);
  }

  private async enforce(): Promise<void> {
    const { store, record } = this.recorder;
    const { maxSnapshotBytes, maxStoreBytes } = this.settings;
    if (this.growthSince(this.checkedId).added < STEP_SHARE * Math.min(maxSnapshotBytes, maxStoreBytes)) return;
    this.checkedId = this.latestId;
    if (this.excess() <= 0) return;
    await this.packing;
    // No checkpoint or session should go for room that deltas free.
    if (this.wantsDeltas()) await this.makeDeltas();
    if (store.size() > maxStoreBytes) await pruneProject(checkoutOf(record), this.settings);
    await store.locked(() => this.thinToFit());
  }

  /** By how much the session is over this share of what the two limits leave it. */
  private excess(share = 1): number {
    const { maxSnapshotBytes, maxStoreBytes } = this.settings;
    const otherBytes = this.recorder.store.size() - this.sessionBytes;
    return this.sessionBytes - share * Math.min(maxSnapshotBytes, maxStoreBytes - otherBytes);
  }

  private async thinToFit(): Promise<void> {
    const { log, store } = this.recorder;
    const isNeeded = (): boolean => this.excess() > 0 && thinnable(log.read()).length > 0;
    if (!isNeeded() || hasReaders(store)) return;
    const hasUnpacked = this.growthSince(this.baseline.id).added > 0;
    if (hasUnpacked && this.bytesToPack < store.room()) await this.compact('deltas');
    while (isNeeded()) {
      await thin(this.recorder, this.excess(THINNED_SHARE) / this.sessionBytes);
      this.skipped = { packs: this.packsAtStart, bytes: 0 };
      if (!(await this.compact(this.sessionBytes < MOST_FOR_DELTAS ? 'deltas' : 'copy'))) return;
    }
  }

  private async compact(effort: Effort): Promise<boolean> {
    this.moveBaseline();
    if (!(await compact(this.recorder.store, effort, this.skipped.packs))) return false;
    await this.measure();
    return true;
  }
}
