import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { parseDocument, type Document } from 'yaml';
import { messageOf, SandboxError } from '../common/errors.js';
import { unlessMissing } from '../common/files.js';
import { printable } from '../common/text.js';

export interface ComposeService {
  build?: { context?: string };
  extends?: { file?: string };
  networks?: string[] | Record<string, unknown>;
}

/** As little of the format as we read. Nothing here is checked, so any of it may be null. */
export interface ComposeContent {
  include?: (string | { path?: string | string[] } | null)[];
  services?: Record<string, ComposeService | null>;
  volumes?: Record<string, unknown>;
}

export interface ComposeFile {
  /** With its BOM and line endings. */
  text: string;
  /** With its comments, so that it can be written back. */
  document: Document;
  /** With anchors and merges resolved. */
  content: ComposeContent;
}

export function cannotEdit(path: string, why: string): SandboxError {
  return new SandboxError(printable(`${path} is left as it was: ${why}`));
}

export function parseComposeFile(path: string, text: string): ComposeFile {
  // Compose ends a line at a lone CR too.
  const document = parseDocument(text.replace(/\r(?!\n)/g, '\n'), { logLevel: 'error', merge: true });
  const [error] = document.errors;
  if (error?.code === 'MULTIPLE_DOCS') throw cannotEdit(path, 'it holds more than one YAML document. Join them.');
  if (error) throw cannotEdit(path, error.message.split('\n')[0]!.replace(/:$/, '.'));
  try {
    return { text, document, content: document.toJS({ maxAliasCount: 10_000 }) ?? {} };
  } catch (cause) {
    throw cannotEdit(path, messageOf(cause));
  }
}

/** An absent file is an empty one. */
export function readComposeFile(path: string): ComposeFile {
  const bytes = unlessMissing(() => readFileSync(path)) ?? Buffer.alloc(0);
  if (!isUtf8(bytes)) throw cannotEdit(path, 'it is not UTF-8. Save it as that.');
  return parseComposeFile(path, bytes.toString());
}

/** The files that `include` and `extends` name, relative to this one. */
export function includedBy(path: string): string[] {
  const { include, services } = readComposeFile(path).content;
  const included = [include ?? []].flat().flatMap((entry) => (typeof entry === 'string' ? entry : entry?.path));
  const extended = Object.values(services ?? {}).map((service) => service?.extends?.file);
  return [...included, ...extended].filter((name) => typeof name === 'string');
}
