// Command patterns, such as `git push --force|-f !--dry-run`. docs/policies.md has the grammar.
import type { Arguments, Operand, Option } from './arguments.js';
import type { Lists } from './lists.js';
import { anyOf, words, type Test } from './wildcard.js';

/** What rules may ask of a call. `Call` provides it, so that the rules need not know how a call is made. */
export interface CallFacts {
  readonly program: string;
  readonly args: readonly string[];
  readonly parsed: Arguments;
  readonly operands: readonly string[];
  readonly verb: string;
  readonly isSafe: boolean;
  readonly stdin: string;
  readonly files: string;
}

/** The number of operands that the pattern's leading words take, or -1 when it does not match. */
export type Matcher = (call: CallFacts) => number;

type Step = Test | 'gap' | 'end';

/** `--dry-run=false` is no dry run. */
const OFF = /^(false|none|no|0)$/i;

function optionTest(alternatives: readonly string[]): (option: Option) => boolean {
  const isPlain = anyOf(alternatives.filter((item) => !item.includes('=')));
  const valued = alternatives
    .filter((item) => item.includes('='))
    .map((item) => {
      const equals = item.indexOf('=');
      return {
        isName: anyOf([item.slice(0, equals)]),
        isValue: anyOf(
          item
            .slice(equals + 1)
            .toLowerCase()
            .split(','),
        ),
      };
    });
  return ({ name, value, guess }) =>
    (isPlain(name) && !(value !== undefined && OFF.test(value))) ||
    valued.some(({ isName, isValue }) => isName(name) && isValue((value ?? guess ?? '').toLowerCase()));
}

/** Whether the call has any of these options or operands, anywhere. */
function presenceTest(alternatives: readonly string[]): (call: CallFacts) => boolean {
  const isOption = optionTest(alternatives.filter((item) => item[0] === '-'));
  const operands = alternatives.filter((item) => item[0] !== '-').map((item) => item.toLowerCase());
  const isOperand = anyOf(operands);
  const dashes = alternatives.includes('--');
  return ({ parsed }) =>
    parsed.options.some(isOption) ||
    (dashes && parsed.rest !== undefined) ||
    (operands.length > 0 && parsed.operands.some(({ text }) => isOperand(text.toLowerCase())));
}

/**
 * Matches the steps to consecutive operands. An operand that may be an option's value can be matched or skipped, so
 * `starts` holds every position that some reading has reached.
 */
function follow(steps: readonly Step[], operands: readonly Operand[]): number {
  let starts = [0];
  let gap = false;
  let end: number | undefined;
  for (const step of steps) {
    if (step === 'gap') {
      gap = true;
      end ??= starts[0];
    } else if (step === 'end')
      starts = starts.filter((start) => operands.slice(start).every((item) => item.mayBeValue));
    else {
      const next: number[] = [];
      let at = 0;
      for (const start of starts) {
        for (at = Math.max(at, start); at < operands.length;) {
          const operand = operands[at++] as Operand;
          if (step(operand.text.toLowerCase())) next.push(at);
          if (!gap && !operand.mayBeValue) break;
        }
      }
      starts = next;
      gap = false;
    }
    if (starts.length === 0) return -1;
  }
  return end ?? starts[0] ?? -1;
}

/** Compiles all of a pattern but its program, which the rulebook has matched already. */
export function compilePattern(pattern: string, lists: Lists): Matcher {
  const steps: Step[] = [];
  // Most calls differ in a subcommand, so the rest is compiled only once those match.
  const pending: string[] = [];
  for (const token of words(pattern).slice(1)) {
    if (token === '...') steps.push('gap');
    else if (token === '$') steps.push('end');
    else if (/^[-!~]/.test(token)) pending.push(token);
    else steps.push(lists.test(token.toLowerCase()));
  }
  const compileCheck = (token: string): ((call: CallFacts) => boolean) => {
    if (token[0] === '~') return (call) => lists.test(token.slice(1))(call.verb);
    const isPresent = presenceTest(lists.expand(token.replace(/^!?(-(?=\$))?/, '').split('|')));
    return token[0] === '!' ? (call) => !isPresent(call) : isPresent;
  };
  const checks: ((call: CallFacts) => boolean)[] = [];
  return (call) => {
    const end = steps.length === 0 ? 0 : follow(steps, call.parsed.operands);
    return end >= 0 &&
      pending.every((token, at) => {
        checks[at] ??= compileCheck(token);
        return checks[at](call);
      })
      ? end
      : -1;
  };
}
