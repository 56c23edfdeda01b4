import type { Counts } from '../api.js';

export const ACTIONS = ['allow', 'review', 'block'] as const;

const whole = new Intl.NumberFormat('en');
const short = new Intl.NumberFormat('en', { notation: 'compact' });
const dateFormat = (options: Intl.DateTimeFormatOptions): Intl.DateTimeFormat =>
  new Intl.DateTimeFormat('en', { hourCycle: 'h23', ...options });
const DAY = { month: 'short', day: 'numeric' } as const;
const MINUTES = { hour: '2-digit', minute: '2-digit' } as const;
const [days, minutes] = [dateFormat(DAY), dateFormat(MINUTES)];
const seconds = dateFormat({ ...MINUTES, second: '2-digit' });

export const number = (value: number): string => whole.format(value);
export const compact = (value: number): string => short.format(value);
export const total = ({ allow, review, block }: Counts): number => allow + review + block;
export const day = (time: number | string): string => days.format(new Date(time));
export const minute = (time: number | string): string => minutes.format(new Date(time));

export function clock(time: string): string {
  const at = new Date(time);
  return at.toDateString() === new Date().toDateString() ? seconds.format(at) : `${day(time)} ${minute(time)}`;
}

export function micros(value: number): string {
  const rounded = (amount: number): number => Number(amount.toPrecision(2));
  if (value < 995) return `${rounded(value)} µs`;
  if (value < 995_000) return `${rounded(value / 1e3)} ms`;
  return `${rounded(value / 1e6)} s`;
}

export function duration(milliseconds: number): string {
  const elapsed = Math.max(0, Math.round(milliseconds / 1000));
  if (elapsed < 60) return `${elapsed} s`;
  if (elapsed < 3600) return `${Math.floor(elapsed / 60)} min`;
  return elapsed < 172_800 ? `${Math.floor(elapsed / 3600)} h` : `${Math.floor(elapsed / 86_400)} days`;
}
