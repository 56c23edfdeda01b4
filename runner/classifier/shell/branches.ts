// Leaves out the branches that a script's arguments rule out, so that `db.sh status` is not judged as `db.sh reset`.
import type { Case, CaseItem, If } from 'unbash';
import { fits } from '../rules/wildcard.js';
import { expandText, expandWord, type Expander } from './expand.js';
import { hasHole } from './holes.js';

const ARGUMENT_TEST = /^\[\[? "?\$\{?(\d)(?::?-)?\}?"? ==? ["']?([\w-]+)["']? \]\]?;?\s*$/;

/** A loop is walked once, so what holds on its first pass need not hold on the next. */
const isCertain = ({ scope }: Expander): boolean => scope.origin !== undefined && !scope.looping;

/** The items of a `case` that may run. */
export function reachableItems({ word, items }: Case, expander: Expander): readonly CaseItem[] {
  const values: string[] = [];
  expandWord(word, expander, values);
  const [value = ''] = values;
  if (
    !isCertain(expander) ||
    values.length > 1 ||
    hasHole(value) ||
    items.some(({ terminator }) => terminator?.includes('&'))
  )
    return items;
  const isPlain = ({ pattern }: CaseItem): boolean => pattern.every(({ text }) => /^[\w"'*:./=-]*$/.test(text));
  const first = items.findIndex(
    (item) => isPlain(item) && item.pattern.some((one) => fits(expandText(one, expander), value)),
  );
  return items.filter((item, at) => at === first || (!isPlain(item) && (first < 0 || at < first)));
}

/** Whether an `if` compares an argument with a word that it is not. */
export function isRuledOut({ clause }: Pick<If, 'clause'>, source: string, expander: Expander): boolean {
  if (!isCertain(expander) || clause.end - clause.pos > 80) return false;
  const [, position, word] = ARGUMENT_TEST.exec(source.slice(clause.pos, clause.end)) ?? [];
  if (position === undefined || !expander.scope.args) return false;
  const value = expander.scope.args[Number(position)] ?? '';
  return value !== word && !hasHole(value);
}
