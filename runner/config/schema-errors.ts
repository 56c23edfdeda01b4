// Says in plain words why a value does not fit a schema.
import { closest } from 'fastest-levenshtein';
import type * as v from 'valibot';

export type Issue = v.BaseIssue<unknown>;

/** What we read of a schema's structure. */
interface Part {
  type: string;
  wrapped?: Part;
  getter?(input: unknown): Part;
  item?: Part;
  value?: Part;
  entries?: Record<string, Part>;
}

export const EXPECTED: Record<string, string> = {
  Array: 'a list',
  Object: 'a mapping of keys to values',
  string: 'text',
  number: 'a number',
  boolean: 'true or false',
};

export const keysOf = (issue: Issue): unknown[] => issue.path?.map(({ key }) => key) ?? [];
export const isUnknownKey = (issue: Issue): boolean => issue.type === 'strict_object' && issue.expected === 'never';

/** A schema with its optional and lazy wrappers taken off. */
function bare(schema: Part | undefined, input: unknown): Part | undefined {
  const inner = schema?.wrapped ?? schema?.getter?.(input);
  return inner ? bare(inner, input) : schema;
}

const partFor = (schema: Part | undefined, key: unknown): Part | undefined =>
  schema?.item ?? schema?.value ?? schema?.entries?.[String(key)];

/** The keys that are right in the mapping where the issue is. */
function rightKeys(root: Part, issue: Issue): string[] {
  let part: Part | undefined = root;
  let keys: string[] = [];
  for (const { key, input } of issue.path ?? []) {
    keys = Object.keys(bare(part, input)?.entries ?? {});
    part = partFor(bare(part, input), key);
  }
  return keys;
}

/** Where a list stands in place of a mapping: valibot would take it for one with the keys 0, 1 and so on. */
export function misplacedList(given: Part | undefined, input: unknown): string[] | undefined {
  const schema = bare(given, input);
  if (schema === undefined || typeof input !== 'object' || input === null) return undefined;
  if (!(schema.item ?? schema.entries ?? schema.value)) return undefined;
  if (Array.isArray(input) && (schema.entries ?? schema.value)) return [];
  for (const [key, item] of Object.entries(input)) {
    const keys = misplacedList(partFor(schema, key), item);
    if (keys) return [key, ...keys];
  }
  return undefined;
}

/** The right key that is most like an unknown one. */
export function nearestKey(schema: v.GenericSchema, issue: Issue): string | undefined {
  const fold = (name: string): string => name.toLowerCase().replace(/[-_ ]/g, '');
  const right = rightKeys(schema, issue);
  const nearest = closest(fold(String(keysOf(issue).at(-1)).slice(0, 80)), right.map(fold));
  return right.find((name) => fold(name) === nearest);
}

/** `whole` names the value itself. */
export function describeIssue(schema: v.GenericSchema, issue: Issue, whole: string): string {
  const keys = keysOf(issue);
  if (isUnknownKey(issue)) {
    const within = keys.length > 1 ? ` in ${keys.slice(0, -1).join('.')}` : '';
    return `unknown key "${String(keys.at(-1)).slice(0, 80)}"${within}. Did you mean "${nearestKey(schema, issue)}"?`;
  }
  const subject = keys.join('.') || whole;
  if (issue.input === undefined) return `${subject} is missing.`;
  if (!issue.message.startsWith('Invalid type')) return `${subject} ${issue.message}.`;
  const expected =
    EXPECTED[issue.expected ?? ''] ?? `one of ${issue.expected?.replace(/[()"]/g, '').replaceAll(' |', ',')}`;
  return `${subject} must be ${expected}, not ${EXPECTED[issue.received] ?? issue.received.slice(0, 80)}.`;
}
