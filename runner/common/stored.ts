// The one way to read a JSON file that we stored. Any of them may be empty, cut short, garbage or of the wrong shape.
import { readFileSync } from 'node:fs';
import * as v from 'valibot';
import { debug } from './debug.js';
import { hasCode, SandboxError } from './errors.js';
import { unlessMissing } from './files.js';
import { noticeOnce } from './notices.js';
import { printable } from './text.js';

/** A file that is there, and cannot be used. It must never pass for one that is absent. */
export class Damage {
  constructor(
    readonly path: string,
    /** Quotes none of the content, which may be secret. */
    readonly problem: string,
    readonly isFromLaterRelease = false,
  ) {}

  /** `advice` says what follows from it, and what to do. */
  describe(advice: string): string {
    if (this.isFromLaterRelease) return `${printable(this.path)} is from a later release. Upgrade sandbox.`;
    return `${printable(this.path)} is damaged: ${this.problem}. ${advice}`;
  }
}

/** For text that is already read: one line of a file, or a blob. */
export function parseStored<T>(path: string, text: string, schema: v.GenericSchema<unknown, T>): T | Damage {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return new Damage(path, text.trim() === '' ? 'it is empty' : 'it is cut short, or is not JSON');
  }
  const result = v.safeParse(schema, value, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  const isLater = v.getDotPath(issue) === 'version' && Number(issue.input) > Number(issue.expected);
  return new Damage(path, 'it does not hold what it should', isLater);
}

/** Undefined when there is no such file. Most callers want one of the three functions below. */
export function readStored<T>(path: string, schema: v.GenericSchema<unknown, T>): T | Damage | undefined {
  let text: string | undefined;
  try {
    text = unlessMissing(() => readFileSync(path, 'utf8'));
  } catch (error) {
    if (!hasCode(error, 'EISDIR', 'EACCES', 'EIO', 'ELOOP', 'EBADMSG', 'EUCLEAN', 'ERR_STRING_TOO_LONG')) throw error;
    return new Damage(path, `it cannot be read (${(error as NodeJS.ErrnoException).code})`);
  }
  return text === undefined ? undefined : parseStored(path, text, schema);
}

/** For what can be worked out again: a damaged one counts as absent. */
export function readCache<T>(path: string, schema: v.GenericSchema<unknown, T>): T | undefined {
  const stored = readStored(path, schema);
  if (!(stored instanceof Damage)) return stored;
  debug(stored.describe('It counts as absent.'));
  return undefined;
}

/** For what we can safely go on without: a damaged one is named, once, and gives undefined. */
export function readOrReport<T>(path: string, schema: v.GenericSchema<unknown, T>, advice: string): T | undefined {
  const stored = readStored(path, schema);
  if (!(stored instanceof Damage)) return stored;
  noticeOnce(stored.describe(advice));
  return undefined;
}

/** For what we must not go on without: a damaged one is an error. */
export function readOrRefuse<T>(path: string, schema: v.GenericSchema<unknown, T>, advice: string): T | undefined {
  const stored = readStored(path, schema);
  if (stored instanceof Damage) throw new SandboxError(stored.describe(advice));
  return stored;
}
