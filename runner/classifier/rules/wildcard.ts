export type Test = (text: string) => boolean;

/** `*` stands for any text. There is no backtracking, so a pattern from a stranger cannot hang us. */
export function fits(pattern: string, text: string): boolean {
  let star = pattern.indexOf('*');
  if (star < 0) return pattern === text;
  if (!text.startsWith(pattern.slice(0, star))) return false;
  let position = star;
  for (let next = pattern.indexOf('*', star + 1); next >= 0; next = pattern.indexOf('*', star + 1)) {
    const found = text.indexOf(pattern.slice(star + 1, next), position);
    if (found < 0) return false;
    position = found + next - star - 1;
    star = next;
  }
  const tail = pattern.slice(star + 1);
  return text.endsWith(tail) && position <= text.length - tail.length;
}

export const wildcard =
  (pattern: string): Test =>
  (text) =>
    fits(pattern, text);

export const escapeExpression = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** Compiling pays only for a test that is asked often: a hook asks each once, the gate many thousand times. */
const CALLS_BEFORE_COMPILING = 12;

export const longestPiece = (pieces: readonly string[]): string =>
  pieces.reduce((a, b) => (b.length > a.length ? b : a));

/** Whether a text holds any of these pieces, in one search. */
export function hintFor(pieces: readonly string[]): Test {
  const expression = new RegExp(pieces.map(escapeExpression).join('|'));
  return (text) => expression.test(text);
}

export function compile(patterns: readonly string[]): Test {
  const exact = new Set(patterns);
  const loose = patterns.filter((pattern) => pattern.includes('*'));
  if (loose.length === 0) return (text) => exact.has(text);
  const pieces = loose.map((pattern) => longestPiece(pattern.split('*')));
  const mayFit = hintFor(pieces);
  return (text) =>
    exact.has(text) ||
    (mayFit(text) && loose.some((pattern, at) => text.includes(pieces[at] ?? '') && fits(pattern, text)));
}

/** Uses `plain` at first, and what `build` makes once that has been asked often. */
export function compiledWhenHot(plain: Test, build: () => Test): Test {
  let calls = 0;
  let compiled: Test | undefined;
  return (text) => {
    if (!compiled && calls++ < CALLS_BEFORE_COMPILING) return plain(text);
    compiled ??= build();
    return compiled(text);
  };
}

export function anyOf(patterns: readonly string[]): Test {
  return compiledWhenHot(
    (text) => patterns.some((pattern) => fits(pattern, text)),
    () => compile(patterns),
  );
}

export const words = (text = ''): string[] => text.match(/\S+/g) ?? [];

/** Remembers a function's results, up to a bound, since the gate lives long and sees any name. */
export function memoised<Value>(compute: (key: string) => Value): (key: string) => Value {
  const known = new Map<string, Value>();
  return (key) => {
    let value = known.get(key);
    if (value === undefined) {
      if (known.size >= 10_000) known.clear();
      value = compute(key);
      known.set(key, value);
    }
    return value;
  };
}
