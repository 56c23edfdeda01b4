import {
  accessSync,
  chmodSync,
  chownSync,
  constants,
  lstatSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  statSync,
} from 'node:fs';
import { dirname, resolve } from 'node:path';
import { SandboxError } from '../common/errors.js';
import { unlessMissing, writeAtomic } from '../common/files.js';
import { formatBytes } from '../common/text.js';
import { isRoot } from '../host/host.js';

const MAX_BYTES = 4 << 20;

/** A file of the user's, as text that encodes back to the same bytes. Undefined when there is none. */
export function readUserFile(path: string): string | undefined {
  const stats = unlessMissing(() => statSync(path));
  if (stats === undefined) return undefined;
  if (!stats.isFile()) throw new SandboxError('it is not a regular file');
  if (stats.size > MAX_BYTES) throw new SandboxError(`it is over ${formatBytes(MAX_BYTES)}`);
  const bytes = readFileSync(path);
  const text = bytes.toString();
  if (text.includes('\0') || !bytes.equals(Buffer.from(text))) throw new SandboxError('it is not UTF-8 text');
  return text;
}

/** Where a path leads, even when nothing is there yet. */
export function followLinks(path: string): string {
  const real = unlessMissing(() => realpathSync(path));
  if (real !== undefined || !lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return real ?? path;
  return followLinks(resolve(realpathSync(dirname(path)), readlinkSync(path)));
}

/** Replaces a file at once, and keeps its mode and its owner. A script must be able to run. */
export function writeUserFile(path: string, text: string): void {
  const before = statSync(path, { throwIfNoEntry: false });
  // A rename would get past a read-only mode.
  if (before) accessSync(path, constants.W_OK);
  const mode = ((before?.mode ?? 0o600) & 0o777) | (text.startsWith('#!') ? 0o100 : 0);
  writeAtomic(path, text, mode);
  chmodSync(path, mode);
  if (before && isRoot()) chownSync(path, before.uid, before.gid);
}
