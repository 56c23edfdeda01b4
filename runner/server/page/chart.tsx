import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { printable } from '../../common/text.js';
import type { Overview } from '../api.js';
import { ACTIONS, compact, day, micros, minute, number } from './format.js';

const HOUR = 3_600_000;
const NAMED_SERIES = 5;
const TICKS = 6;

export type Facet = keyof Overview['groups'];

interface Series {
  name: string;
  tone: string;
  values: number[];
}

const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);
const percent = (part: number, whole: number): string => `${(100 * part) / whole}%`;

function seriesOf({ groups }: Overview, facet: Facet): Series[] {
  if (facet === 'action') {
    const valuesOf = (action: string): number[] => groups.action.find(({ name }) => name === action)?.series ?? [];
    return ACTIONS.map((action) => ({ name: action, tone: action, values: valuesOf(action) }));
  }
  const all = groups[facet].map(({ name, series }, at) => ({ name: printable(name), tone: `s${at}`, values: series }));
  const rest = all.splice(NAMED_SERIES);
  const values = rest[0]?.values.map((_, step) => sum(rest.map((other) => other.values[step] ?? 0)));
  return values ? [...all, { name: 'others', tone: '', values }] : all;
}

/** A round number at or over `peak`, whose half is whole. */
function ceiling(peak: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(2, peak)));
  return [2, 3, 4, 6, 8, 10].map((times) => times * unit).find((top) => top >= peak && top % 2 === 0) ?? peak;
}

export function Timeline({ overview, facet }: { overview: Overview; facet: Facet }): VNode {
  const [pointed, setPointed] = useState<number>();
  const [hidden, setHidden] = useState<string[]>([]);
  const { start, step } = overview;
  const all = seriesOf(overview, facet);
  const shown = all.filter(({ name }) => !hidden.includes(name));
  const steps = Array.from(overview.groups.action[0]?.series ?? [], (_, at) => at);
  const top = ceiling(Math.max(0, ...steps.map((at) => sum(shown.map(({ values }) => values[at] ?? 0)))));
  const timeOf = (at: number): number => start + at * step;
  const tick = (at: number): string => {
    if (step >= 6 * HOUR) return day(timeOf(at));
    return step > HOUR ? moment(at) : minute(timeOf(at));
  };
  const moment = (at: number): string => `${day(timeOf(at))}, ${minute(timeOf(at))}`;
  const onKeyDown = ({ key }: KeyboardEvent): void => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (by) setPointed(Math.max(0, Math.min(steps.length - 1, (pointed ?? steps.length) + by)));
  };
  const toggle = (name: string): void =>
    setHidden(hidden.includes(name) ? hidden.filter((other) => other !== name) : [...hidden, name]);
  return (
    <figure class="timeline">
      <figcaption aria-live={pointed === undefined ? 'off' : 'polite'}>
        {all.map(({ name, tone, values }) => (
          <button key={name} class={tone} aria-pressed={!hidden.includes(name)} onClick={() => toggle(name)}>
            <i /> {name} <b>{number(pointed === undefined ? sum(values) : (values[pointed] ?? 0))}</b>
          </button>
        ))}
        {pointed !== undefined && <time>{moment(pointed)}</time>}
      </figcaption>
      <div class="scale" aria-hidden>
        {[top, top / 2, 0].map((value) => (
          <span>{compact(value)}</span>
        ))}
      </div>
      <div
        class="bars"
        role="group"
        aria-label="Verdicts over time. The arrow keys read each step."
        tabIndex={0}
        onKeyDown={onKeyDown}
        onBlur={() => setPointed(undefined)}
        onPointerLeave={() => setPointed(undefined)}
      >
        {steps.map((at) => (
          <div key={timeOf(at)} class={at === pointed ? 'pointed' : ''} onPointerEnter={() => setPointed(at)}>
            {shown.map(({ name, tone, values }) =>
              values[at] ? <i key={name} class={tone} style={{ height: percent(values[at], top) }} /> : null,
            )}
            {at % Math.ceil(steps.length / TICKS) === 2 && <span aria-hidden>{tick(at)}</span>}
          </div>
        ))}
      </div>
    </figure>
  );
}

export function Histogram({ histogram }: { histogram: number[] }): VNode {
  const first = histogram.findIndex((count) => count > 0);
  const peak = Math.max(...histogram);
  const label = (octave: number): string => micros(2 ** octave);
  return (
    <figure class="histogram">
      <div class="bars" role="img" aria-label={`From ${label(first)} to ${label(histogram.length)}`}>
        {histogram.slice(first).map((count, at) => (
          <div title={`${label(first + at)} to ${label(first + at + 1)}: ${number(count)}`}>
            {count > 0 && <i class="s0" style={{ height: percent(count, peak) }} />}
          </div>
        ))}
      </div>
      <figcaption>
        <span>{label(first)}</span>
        <span>{label((first + histogram.length) / 2)}</span>
        <span>{label(histogram.length)}</span>
      </figcaption>
    </figure>
  );
}
