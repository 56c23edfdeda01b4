import {
  anyOf,
  compile,
  escapeExpression,
  fits,
  hintFor,
  longestPiece,
  memoised,
  compiledWhenHot,
  type Test,
} from './wildcard.js';

/** A path as patterns see it. */
export interface PathNames {
  /** `./a/b` in the project, else the same as `full`. */
  short: string;
  /** Absolute, with `~` for a home directory. */
  full: string;
}

export type PathTest = (path: PathNames) => boolean;

/** Lists in lists. */
const MAX_NESTING = 3;

const isList = (item: string): boolean => item[0] === '$' && item.length > 1;

/** A name matches anywhere, `dir/` also matches all below it, and `/`, `~/` and `./` anchor a pattern. */
function anyPath(patterns: readonly string[]): PathTest {
  const [names, folders, anchored, inner]: [string[], string[], string[], string[]] = [[], [], [], []];
  for (const pattern of patterns) {
    const slash = pattern.indexOf('/');
    const closed = pattern.endsWith('/') ? `${pattern}*` : `${pattern}/`;
    if (slash < 0) names.push(pattern);
    else if (slash === 0 || pattern.startsWith('~/')) anchored.push(closed);
    else if (slash === pattern.length - 1) folders.push(pattern.slice(0, -1));
    else inner.push(pattern.startsWith('./') ? closed : `*/${closed}`);
  }
  const [isName, isFolder, isAnchored, isInner] = [anyOf(names), anyOf(folders), anyOf(anchored), anyOf(inner)];
  // A quick test comes first, because most paths contain no literal part of any pattern.
  const mayMatch = compiledWhenHot(
    () => true,
    () => hintFor(patterns.flatMap((pattern) => longestPiece(pattern.split(/[*/]/)))),
  );
  return ({ short, full }) =>
    mayMatch(short) &&
    (isName(short.slice(short.lastIndexOf('/') + 1)) ||
      (folders.length > 0 && short.split('/').some(isFolder)) ||
      (short === full && isAnchored(`${full}/`)) ||
      isInner(`${short}/`));
}

/** The policy's named lists, whose words are separated by single spaces. */
export class Lists {
  constructor(private readonly texts: Record<string, string>) {}

  /** Replaces each `$name` by that list's words. */
  expand(items: readonly string[], seen: readonly string[] = []): string[] {
    let all: string[] = [];
    for (const item of items) {
      if (item.startsWith('!$')) all = all.concat(this.expand([item.slice(1)], seen).map((word) => `!${word}`));
      else if (!isList(item)) all.push(item);
      else if (!seen.includes(item)) {
        const text = this.texts[item.slice(1)] ?? '';
        const own = text === '' ? [] : text.split(' ');
        all = all.concat(text.includes('$') ? this.expand(own, [...seen, item]) : own);
      }
    }
    return all;
  }

  /** Whether a list has a word, found by searching its text. */
  #has(name: string, word: string, depth = 0): boolean {
    const text = ` ${this.texts[name]} `;
    if (text.includes(` ${word} `) && !word.includes(' ')) return true;
    const around = (at: number): string => text.slice(text.lastIndexOf(' ', at) + 1, text.indexOf(' ', at));
    for (let at = text.indexOf('*'); at >= 0; at = text.indexOf('*', at + 1)) if (fits(around(at), word)) return true;
    for (let at = text.indexOf(' $'); at >= 0 && depth < MAX_NESTING; at = text.indexOf(' $', at + 1)) {
      if (this.#has(around(at + 1).slice(1), word, depth + 1)) return true;
    }
    return false;
  }

  /** For one word, wildcard or `$list`. */
  has(item: string, word: string): boolean {
    return isList(item) ? this.#has(item.slice(1), word) : fits(item, word);
  }

  /** For `a|b*|$list`. */
  readonly test: (alternatives: string) => Test = memoised((alternatives) => {
    const items = alternatives.split('|');
    return compiledWhenHot(
      (word) => items.some((item) => this.has(item, word)),
      () => compile(this.expand(items)),
    );
  });

  /** For path patterns and lists separated by spaces. One that starts with `!` excludes. */
  readonly path: (patterns: string) => PathTest = memoised((patterns) => {
    const all = this.expand(patterns.split(' '));
    const wanted = all.filter((item) => item[0] !== '!').map((item) => item.replaceAll('%20', ' '));
    const included = wanted.length > 0 ? anyPath(wanted) : () => true;
    let excluded: PathTest | undefined;
    return (path) => {
      if (!included(path)) return false;
      excluded ??= anyPath(all.filter((item) => item[0] === '!').map((item) => item.slice(1)));
      return !excluded(path);
    };
  });

  readonly expression: (source: string) => RegExp = memoised((source) => {
    const choice = (_: string, name: string): string =>
      `(?:${this.expand([`$${name}`])
        .map(escapeExpression)
        .join('|')})`;
    return new RegExp(source.replace(/\{\{(.+?)\}\}/g, choice), 'im');
  });
}
