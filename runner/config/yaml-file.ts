import * as v from 'valibot';
import { isCollection, isMap, isNode, isScalar, LineCounter, parseDocument, type Document } from 'yaml';
import { messageOf, SandboxError } from '../common/errors.js';
import { printable } from '../common/text.js';
import { describeIssue, EXPECTED, keysOf, misplacedList, type Issue } from './schema-errors.js';

const MAX_SHOWN = 5;
/** One round may turn `publish: 3000` into a list, and the next its item into text. */
const REPAIR_ROUNDS = 4;
const BOOLEANS: Record<string, boolean> = { true: true, yes: true, on: true, false: false, no: false, off: false };
/** In place of the parser's messages that speak to programmers. */
const SYNTAX: Record<string, string> = {
  MULTIPLE_DOCS: 'a second document starts here.',
  MULTILINE_IMPLICIT_KEY: 'expected `key: value`, with a plain space after the colon.',
  BLOCK_AS_IMPLICIT_KEY: 'the next line is indented too far, or this value holds `: ` and needs quotes.',
};

/** Reads a scalar as the type that its place calls for: `1.10` stays that text, `no` is false, `x` is a list of one. */
function repair(document: Document, issue: Issue): boolean {
  const keys = keysOf(issue);
  const node = document.getIn(keys, true);
  if (!isScalar(node) || issue.kind !== 'schema' || issue.path?.at(-1)?.origin !== 'value') return false;
  const typed = (node.source ?? '').trim();
  // As when every item under a key is commented out.
  if (node.value === null) return document.deleteIn(keys);
  if (issue.expected === 'Array')
    document.setIn(keys, Object.assign(document.createNode([node]), { range: node.range }));
  else if (issue.expected === 'string') node.value = typed;
  else if (issue.expected === 'boolean' && Object.hasOwn(BOOLEANS, typed.toLowerCase())) {
    node.value = BOOLEANS[typed.toLowerCase()];
  } else if (/^(number|\d+)$/.test(issue.expected ?? '') && /^\d+(\.\d+)?$/.test(typed)) node.value = Number(typed);
  else return false;
  return true;
}

/** Where the issue's key, or the nearest thing around it, starts. */
function offsetOf(document: Document, keys: unknown[]): number {
  if (keys.length === 0) return document.contents?.range?.[0] ?? 0;
  const parent = document.getIn(keys.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => String(key) === String(keys.at(-1)))?.key
    : isCollection(parent) && parent.get(keys.at(-1), true);
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, keys.slice(0, -1));
}

/** A YAML file's content, checked against a schema. Each error names its line. */
export function parseYaml<Schema extends v.GenericSchema>(
  path: string,
  text: string,
  schema: Schema,
): v.InferOutput<Schema> {
  const lineCounter = new LineCounter();
  // YAML forbids tabs as indentation, and editors put them in all the same.
  const source = text.replace(/\r\n?/g, '\n').replace(/^[ \t]+/gm, (indent) => indent.replaceAll('\t', '  '));
  const document: Document = parseDocument(source, {
    lineCounter,
    prettyErrors: false,
    merge: true,
    logLevel: 'error',
  });
  const fail = (problems: (readonly [offset: number, message: string])[]): never => {
    const lines = problems.slice(0, MAX_SHOWN).map(([at, what]) => `${path}:${lineCounter.linePos(at).line}: ${what}`);
    throw new SandboxError(lines.map(printable).join('\n'));
  };
  const content = (): unknown => {
    try {
      return document.toJS() ?? {};
    } catch (error) {
      const alias = /Unresolved alias.*: (.*)/.exec(messageOf(error))?.[1];
      if (alias === undefined) return fail([[0, messageOf(error)]]);
      return fail([[source.indexOf(`*${alias}`), `YAML reads *${alias} as an alias. Put it in quotes.`]]);
    }
  };
  const [error] = document.errors;
  if (error) fail([[error.pos[0], SYNTAX[error.code] ?? error.message]]);
  const list = misplacedList(schema, content());
  if (list)
    fail([[offsetOf(document, list), `${list.join('.') || 'the file'} must be ${EXPECTED.Object}, not a list.`]]);
  for (let round = 0; ; round++) {
    const { success, output, issues } = v.safeParse(schema, content());
    if (success) return output;
    // From the end, so that dropping a list's item leaves the places of those before it.
    if (round < REPAIR_ROUNDS && issues.toReversed().filter((issue) => repair(document, issue)).length > 0) continue;
    fail(issues.map((issue) => [offsetOf(document, keysOf(issue)), describeIssue(schema, issue, 'the file')]));
  }
}
