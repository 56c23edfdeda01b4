import type { Counts, Filter, Group, Overview } from '../api.js';
import type { LogIndex } from './log-index.js';
import { BINS_PER_OCTAVE, matches, MINUTE, noCounts, type Tally } from './segment-summary.js';

const MAX_STEPS = 64;
const MIN_STEPS = 30;
const MAX_GROUPS = 50;
const STEP_MINUTES = [1, 2, 5, 10, 15, 30, 60, 180, 360, 720, 1440, 10_080];

const total = ({ allow, review, block }: Counts): number => allow + review + block;

function latencyOf(tallies: Tally[]): Overview['latency'] {
  const bins: number[] = [];
  for (const { latency } of tallies) for (const [bin, count] of latency) bins[bin] = (bins[bin] ?? 0) + count;
  if (bins.length === 0) return undefined;
  const histogram = Array.from({ length: Math.ceil(bins.length / BINS_PER_OCTAVE) }, (_, octave) =>
    bins.slice(octave * BINS_PER_OCTAVE, (octave + 1) * BINS_PER_OCTAVE).reduce((a, b) => a + b, 0),
  );
  const percentile = (fraction: number): number => {
    let left = histogram.reduce((a, b) => a + b) * fraction;
    const bin = bins.findIndex((count = 0) => {
      left -= count;
      return left <= 0;
    });
    return 2 ** ((bin + 0.5) / BINS_PER_OCTAVE);
  };
  return { median: percentile(0.5), p99: percentile(0.99), histogram };
}

export function overview(index: LogIndex, filter: Filter): Overview {
  const tallies: Tally[] = [];
  for (const segment of index.segmentsOf(filter)) {
    for (const tally of segment.tallies.values()) if (matches(tally, filter)) tallies.push(tally);
  }
  const now = Date.now();
  const first = filter.since ?? tallies.reduce((min, { time }) => Math.min(min, time), now - MIN_STEPS * MINUTE);
  const needed = (now - first) / MAX_STEPS / MINUTE;
  const step = (STEP_MINUTES.find((minutes) => minutes >= needed) ?? Math.ceil(needed)) * MINUTE;
  // Steps begin on the local hour or day.
  const zone = new Date().getTimezoneOffset() * MINUTE;
  const start = Math.floor((first - zone) / step) * step + zone;
  const steps = Math.max(0, Math.floor((now - start) / step)) + 1;

  const groupBy = (facet: keyof Overview['groups']): Group[] => {
    const groups = new Map<string, Group>();
    for (const tally of tallies) {
      const name = tally[facet];
      if (name === '') continue;
      let group = groups.get(name);
      if (!group) {
        group = { name, counts: noCounts(), series: Array<number>(steps).fill(0) };
        groups.set(name, group);
      }
      const at = Math.min(steps - 1, Math.floor((tally.time - start) / step));
      group.counts[tally.action] += tally.count;
      group.series[at] = (group.series[at] ?? 0) + tally.count;
    }
    return [...groups.values()].sort((a, b) => total(b.counts) - total(a.counts)).slice(0, MAX_GROUPS);
  };

  const counts = noCounts();
  for (const { action, count } of tallies) counts[action] += count;
  return {
    loaded: index.loaded,
    start,
    step,
    counts,
    degraded: tallies.reduce((sum, { degraded }) => sum + degraded, 0),
    groups: { action: groupBy('action'), rule: groupBy('rule'), agent: groupBy('agent') },
    latency: latencyOf(tallies),
  };
}
