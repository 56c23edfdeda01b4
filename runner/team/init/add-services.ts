// Adds entries to a user's Compose file, and leaves every byte of their own as it was.
import { isDeepStrictEqual } from 'node:util';
import { Document, isMap, type Node, type YAMLMap } from 'yaml';
import { attempt } from '../../common/debug.js';
import { cannotEdit, parseComposeFile, type ComposeFile } from '../compose-file.js';

export type Section = 'services' | 'volumes';

export const STYLE = { lineWidth: 0, nullStr: '', singleQuote: true, flowCollectionPadding: false };

const indented = (text: string, columns: number): string => text.replace(/^(?=.)/gm, ' '.repeat(columns));
const columnAt = (text: string, offset: number): number => /[^\n\uFEFF]*$/.exec(text.slice(0, offset))![0].length;

function lineEndAfter(text: string, offset: number): number {
  const end = text.indexOf('\n', text.slice(0, offset).trimEnd().length);
  return end === -1 ? text.length : end + 1;
}

function render(entries: YAMLMap, indent: number): string {
  return Object.assign(new Document(), { contents: entries }).toString({ ...STYLE, indent });
}

/** The text with the entries at the end of a section, in the file's own indentation. */
function spliceEntries({ text, document }: ComposeFile, section: Section, entries: YAMLMap): string {
  const top = isMap(document.contents) ? document.contents : undefined;
  const columnOf = (map: unknown): number | undefined => {
    const key = isMap(map) && !map.flow ? (map.items[0]?.key as Node | undefined) : undefined;
    return key?.range ? columnAt(text, key.range[0]) : undefined;
  };
  const margin = columnOf(top) ?? 0;
  const theirs = top?.get(section, true) as Node | undefined;
  const column = columnOf(theirs) ?? columnOf(top?.get('services', true)) ?? margin + 2;
  const body = indented(render(entries, column - margin), column);
  const at = lineEndAfter(text, (theirs ?? top)?.range?.[1] ?? text.length);
  const before = text.slice(0, at);
  const heading = theirs ? '' : `${top ? '\n' : ''}${indented(`${section}:\n`, margin)}`;
  const gap = section === 'services' && isMap(theirs) ? '\n' : '';
  const added = (/[^\n\uFEFF]$/.test(before) ? '\n' : '') + heading + gap + body;
  return before + withLineEndingsOf(text, added) + text.slice(at);
}

/** For a section in braces, which no lines can be added to. Comments and anchors are kept, and layout may not be. */
function rewriteSection({ text, document }: ComposeFile, section: Section, entries: YAMLMap): string {
  const theirs = document.get(section);
  if (isMap(document.contents)) document.contents.flow = false;
  if (isMap(theirs)) Object.assign(theirs, { flow: false }).items.push(...entries.items);
  else document.set(section, entries);
  return withLineEndingsOf(text, document.toString(STYLE));
}

export function withLineEndingsOf(model: string, text: string): string {
  return model.includes('\r\n') ? text.replace(/\r?\n/g, '\r\n') : text;
}

/** The file with the entries added. The result is parsed again, to check that nothing else in it has changed. */
export function addEntries(path: string, file: ComposeFile, section: Section, entries: YAMLMap): ComposeFile {
  const [theirs, ours] = [file.content[section] ?? {}, entries.toJSON() as object];
  const isMapping = (value: unknown): boolean => typeof value === 'object' && !Array.isArray(value);
  if (!isMapping(file.content)) throw cannotEdit(path, 'it is not a Compose file.');
  if (!isMapping(theirs)) throw cannotEdit(path, `its \`${section}\` is not a mapping of names.`);
  const taken = Object.keys(ours).find((name) => name in theirs);
  if (taken) throw cannotEdit(path, `it already has "${taken}" under ${section}. Rename that, and run this again.`);
  const wanted = { ...file.content, [section]: { ...theirs, ...ours } };
  for (const edit of [spliceEntries, rewriteSection]) {
    const edited = attempt('the next way is tried, and then the user is told', () =>
      parseComposeFile(path, edit(file, section, entries)),
    );
    if (edited && isDeepStrictEqual(edited.content, wanted)) return edited;
  }
  throw cannotEdit(path, `its \`${section}\` is shared through an anchor. Write it out, and run this again.`);
}
