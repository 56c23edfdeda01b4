// A rough reading of Python, JavaScript, Ruby, Perl or PHP: enough to tell calls from text that only mentions them.
import { hole } from '../shell/holes.js';

export interface Outline {
  /** The code with no comments, and each string literal replaced by `"N"`. */
  skeleton: string;
  literals: string[];
}

const ESCAPES: Record<string, string> = { n: '\n', t: '\t' };

/** The index of the quote that closes a literal, or the end. */
function closing(code: string, quote: string, from: number): number {
  for (let at = from; at < code.length; at++) {
    if (code[at] === '\\') at++;
    else if (code.startsWith(quote, at) || (code[at] === '\n' && quote.length === 1 && quote !== '`')) return at;
  }
  return code.length;
}

export function outline(code: string, program: string): Outline {
  const isJavaScript = !/^(python|pypy|ruby|perl|php)$/.test(program);
  const opener = isJavaScript ? /["'`]|\/\/|\/\*/g : /"""|'''|["'`]|(?<![$\\])#/g;
  const literals: string[] = [];
  let skeleton = '';
  let at = 0;
  for (let found = opener.exec(code); found; found = opener.exec(code)) {
    const [mark] = found;
    const start = found.index + mark.length;
    skeleton += code.slice(at, found.index);
    if (/^["'`]/.test(mark)) {
      const end = closing(code, mark, start);
      let text = code.slice(start, end).replace(/\\(.)/gs, (_, letter: string) => ESCAPES[letter] ?? letter);
      if (code[found.index - 1] === 'f' || mark === '`') text = text.replace(/\$?\{[^{}]*\}/g, hole('unknown'));
      // In Ruby, Perl and PHP, backticks run a shell.
      skeleton += mark === '`' && !isJavaScript ? `system("${literals.length}")` : `"${literals.length}"`;
      literals.push(text);
      at = end + mark.length;
    } else {
      const end = code.indexOf(mark === '/*' ? '*/' : '\n', start);
      at = end < 0 ? code.length : end;
    }
    opener.lastIndex = at;
  }
  return { skeleton: skeleton + code.slice(at), literals };
}

/** The text of a call's first argument, which starts at `from`. */
export function firstArgument(skeleton: string, from: number): string {
  const text = skeleton.slice(from, from + 600);
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const character = text[at] ?? '';
    if ('([{'.includes(character)) depth++;
    else if (')]}'.includes(character) ? depth-- === 0 : depth === 0 && ',;\n'.includes(character))
      return text.slice(0, at);
  }
  return text;
}

export function literalsIn(expression: string, { literals }: Outline): string[] {
  return [...expression.matchAll(/"(\d+)"/g)].map(([, index]) => literals[Number(index)] ?? '');
}

const PIECES = /"(\d+)"|[a-z_$][\w$]*/gi;
const HOME = /^(home|homedir|HOME)$/;
const NEUTRAL =
  /^(os|path|Path|pathlib|join|expanduser|expand_path|resolve|abspath|str|File|Dir|require|process|env|ENV|environ|get|getenv|glob|[rfb])$/;

/** The path that an expression stands for, with holes for what is computed. */
export function pathOf(expression: string, code: Outline, home: string, depth = 0): string {
  const pieces: string[] = [];
  for (const [name, index] of expression.replace(/require\("\d+"\)/g, '').matchAll(PIECES)) {
    const literal = index === undefined ? undefined : (code.literals[Number(index)] ?? '');
    if (HOME.test(literal ?? name) && (literal === undefined || /env/i.test(expression))) pieces.push(home);
    else if (literal !== undefined) pieces.push(literal.replace(/^~(?=\/|$)/, () => home));
    else if (/^(cwd|getcwd|pwd|__dirname)$/.test(name)) pieces.push('.');
    else if (/temp|tmp/i.test(name)) return '/tmp/temporary';
    else if (!NEUTRAL.test(name)) {
      const binding = new RegExp(`(?<![\\w.])${name.replaceAll('$', '\\$')}(?: ?= ?(?!=)| in | of )`);
      const bound = depth < 3 && pieces.length < 4 ? binding.exec(code.skeleton.slice(0, 20_000)) : null;
      const value = bound && firstArgument(code.skeleton, bound.index + bound[0].length);
      pieces.push(value && !/^\s*[[(]/.test(value) ? pathOf(value, code, home, depth + 1) : hole('unknown'));
    }
  }
  return pieces.join(expression.includes('+') ? '' : '/') || hole('unknown');
}
