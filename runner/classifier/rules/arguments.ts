import type { Test } from './wildcard.js';

export interface Option {
  name: string;
  /** Attached, or the next argument when the option is known to take one. */
  value?: string;
  /** What would be its value, if it takes one. */
  guess?: string;
}

export interface Operand {
  text: string;
  /** Its place among the arguments. */
  index: number;
  /** It follows an option that we do not know, and may be that option's value. */
  mayBeValue: boolean;
}

export interface Arguments {
  options: Option[];
  operands: Operand[];
  /** The index after `--`, or after the options where they end at an operand. */
  rest?: number;
}

/** Options that take no value in any program. */
const SWITCH = /^--(force|yes|verbose|quiet|debug|all|recursive|dry-run|no-.*)$/;

/** Reads one argument that starts with a dash. Returns whether it took `next` as its value. */
function readOption(arg: string, next: string | undefined, takesValue: Test, options: Option[]): boolean {
  const equals = arg.indexOf('=');
  const whole = equals < 0 ? arg : arg.slice(0, equals);
  if (takesValue(arg)) {
    options.push({ name: arg, value: next });
    return true;
  }
  if (arg[1] === '-' || arg.length === 2 || (whole.length > 2 && takesValue(whole))) {
    options.push(equals < 0 ? { name: arg, guess: next } : { name: whole, value: arg.slice(equals + 1) });
    return false;
  }
  // One dash and several letters: a long option in Go's style, or a cluster. Both readings are kept.
  options.push(equals < 0 ? { name: arg, guess: next } : { name: whole, value: arg.slice(equals + 1) });
  const isCluster = /^-[a-z\d]+$/i.test(arg);
  for (let at = 1; at < arg.length && at < 32; at++) {
    const name = `-${arg[at]}`;
    const attached = arg.slice(at + 1);
    if (takesValue(name)) {
      options.push({ name, value: attached || next });
      return !attached;
    }
    if (isCluster) options.push({ name, guess: attached || next });
    else if (!/[a-z]/i.test(arg[at + 1] ?? '')) break;
  }
  return false;
}

/** With `stopAfter`, options end at the operand that follows that many, as they do for a wrapper. */
export function parseArguments(args: readonly string[], takesValue: Test, stopAfter = Infinity): Arguments {
  const parsed: Arguments = { options: [], operands: [] };
  let mayBeValue = false;
  for (let index = 0; index < args.length; index++) {
    const text = args[index] ?? '';
    const isFree = parsed.rest === undefined;
    if (isFree && text === '--') {
      parsed.rest = index + 1;
      mayBeValue = false;
    } else if (isFree && text[0] === '-' && text.length > 1) {
      const next = args[index + 1];
      const took = readOption(text, next === '--' ? undefined : next, takesValue, parsed.options);
      if (took && next !== '--') index++;
      mayBeValue = !took && !text.includes('=') && !SWITCH.test(text);
    } else if (parsed.operands.length === stopAfter) {
      parsed.rest = index;
      break;
    } else {
      parsed.operands.push({ text, index, mayBeValue });
      mayBeValue = false;
    }
  }
  return parsed;
}

/** The values of the options in `names`, which are separated by spaces. */
export function valuesOf({ options }: Arguments, names: string | undefined): string[] {
  if (!names || options.length === 0) return [];
  const wanted = names.split(' ');
  return options.flatMap(({ name, value, guess }) => (wanted.includes(name) ? (value ?? guess ?? []) : []));
}

export function hasOption({ options }: Arguments, ...names: string[]): boolean {
  return options.some(({ name }) => names.includes(name));
}
