// Options from a program or the command line. They pass the settings file's schema, under their own names.
import * as v from 'valibot';
import { SandboxError } from '../common/errors.js';
import { printable, shorten } from '../common/text.js';
import { describeIssue, EXPECTED, isUnknownKey, misplacedList, nearestKey } from './schema-errors.js';
import { between, settingsSchema } from './settings-schema.js';
import type { Settings } from './values.js';

/** Linux's limit on one argument or variable. */
const MAX_VALUE_LENGTH = 128 * 1024 - 1;

export const textOption = v.pipe(v.string(), v.excludes('\0', 'must have no NUL in it'));

/** Any name that a program can be given, such as `discovery.type`. */
export const variablesOption = v.record(
  v.pipe(v.string(), v.regex(/^[^=\0]+$/, 'must look like the name of an environment variable')),
  v.optional(v.pipe(textOption, v.maxLength(MAX_VALUE_LENGTH, 'is over 128 KB, the most that a variable can hold'))),
);

const bytes = v.optional(v.pipe(between(1, Number.MAX_SAFE_INTEGER), v.transform(Math.floor)));

export const settingOptions = {
  ...v.omit(settingsSchema, [
    'version',
    'policy',
    'policyFiles',
    'memory',
    'maxFileSize',
    'maxSnapshotSize',
    'maxStoreSize',
  ]).entries,
  env: v.optional(variablesOption),
  memoryBytes: bytes,
  maxFileBytes: bytes,
  maxSnapshotBytes: bytes,
  maxStoreBytes: bytes,
} satisfies Record<keyof Settings, v.GenericSchema>;

/** Throws the same errors as a settings file gets, but with no line number. */
export function checkOptions(entries: v.ObjectEntries, given: unknown): unknown {
  const schema = v.strictObject(entries);
  const list = misplacedList(schema, given);
  if (list)
    throw new SandboxError(printable(`${list.join('.') || 'the options'} must be ${EXPECTED.Object}, not a list.`));
  const { issues, output } = v.safeParse(schema, given, { abortEarly: true });
  const [issue] = issues ?? [];
  if (!issue) return output;
  const problem = isUnknownKey(issue)
    ? `there is no option "${String(issue.input)}". Did you mean "${nearestKey(schema, issue)}"?`
    : describeIssue(schema, issue, 'the options');
  // There is no line to point at, so a list's item is quoted.
  const isItem = issue.kind === 'validation' && issue.path?.at(-1)?.type === 'array';
  throw new SandboxError(printable(isItem ? `${problem} It is "${shorten(String(issue.input), 80)}".` : problem));
}

export function checkSettingOptions(given: Partial<Settings>): Partial<Settings> {
  const settings = checkOptions(settingOptions, given) as Partial<Settings>;
  if (settings.image && settings.dockerfile)
    throw new SandboxError('there are both `image` and `dockerfile`. Keep one.');
  return { ...settings, env: settings.env && definedVariables(settings.env) };
}

/** `{ KEY: process.env.KEY }` sets nothing when there is no such variable. */
export function definedVariables(env: Record<string, string | undefined>): Record<string, string> {
  return Object.fromEntries(Object.entries(env).filter((pair): pair is [string, string] => pair[1] !== undefined));
}
