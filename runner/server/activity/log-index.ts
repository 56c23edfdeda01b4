import { statSync } from 'node:fs';
import { allLogs, lanesIn, segmentPath, sessionLog } from '../../audit/layout.js';
import type { Counts, Filter } from '../api.js';
import { noCounts, SegmentSummary } from './segment-summary.js';

interface Segment {
  summary: SegmentSummary;
  size: number;
  modified: number;
}

/** A summary of every segment on disk. Only what has been appended is ever read again. */
export class LogIndex {
  private logs = new Map<string, { segments: Segment[]; isFinal: boolean }>();
  private unread: Segment[] = [];

  /** Looks for segments that have grown, come or gone. A log that is `finished` is looked at one last time. */
  scan(finished: ReadonlySet<string> = new Set()): void {
    const known = this.logs;
    this.logs = new Map();
    for (const log of allLogs()) {
      const before = known.get(log);
      if (before?.isFinal) this.logs.set(log, before);
      else this.logs.set(log, { segments: segmentsOnDisk(log, before?.segments ?? []), isFinal: finished.has(log) });
    }
    this.unread = this.all()
      .filter(({ summary, size }) => summary.offset < size)
      .sort((a, b) => a.modified - b.modified);
  }

  /** Reads for about this long, the most recent segments first. True when nothing is left. */
  read(milliseconds: number): boolean {
    const deadline = performance.now() + milliseconds;
    for (let next = this.unread.at(-1); next && performance.now() < deadline; next = this.unread.at(-1)) {
      if (next.summary.offset >= next.size || !next.summary.advance()) this.unread.pop();
    }
    return this.unread.length === 0;
  }

  /** From 0 to 1. */
  get loaded(): number {
    const left = this.unread.reduce((sum, { summary, size }) => sum + Math.max(0, size - summary.offset), 0);
    return left === 0 ? 1 : 1 - left / this.all().reduce((sum, { size }) => sum + size, 0);
  }

  segmentsOf({ session }: Filter): SegmentSummary[] {
    const segments = session ? (this.logs.get(sessionLog(session))?.segments ?? []) : this.all();
    return segments.map(({ summary }) => summary);
  }

  countsOf(session: string): Counts {
    const add = (a: Counts, { counts: b }: SegmentSummary): Counts => ({
      allow: a.allow + b.allow,
      review: a.review + b.review,
      block: a.block + b.block,
    });
    return this.segmentsOf({ session }).reduce(add, noCounts());
  }

  private all(): Segment[] {
    return [...this.logs.values()].flatMap(({ segments }) => segments);
  }
}

function segmentsOnDisk(log: string, known: Segment[]): Segment[] {
  const paths = [...lanesIn(log)].flatMap(([lane, numbers]) => numbers.map((number) => segmentPath(log, lane, number)));
  return paths.map((path) => {
    const { size = 0, mtimeMs: modified = 0 } = statSync(path, { throwIfNoEntry: false }) ?? {};
    const before = known.find(({ summary }) => summary.path === path && summary.offset <= size);
    return { summary: before?.summary ?? new SegmentSummary(path), size, modified };
  });
}
