import { existsSync } from 'node:fs';
import { ignoring } from '../common/debug.js';
import { hasCode } from '../common/errors.js';
import { readText } from '../common/files.js';

/** The text of another tool's configuration; empty when there is none. */
export function readConfig(path: string | undefined): string {
  // Most of these files are absent, and every session would pay for the exceptions.
  if (!path || !existsSync(path)) return '';
  try {
    return readText(path) ?? '';
  } catch (error) {
    if (!hasCode(error, 'EACCES', 'EISDIR')) throw error;
    return ignoring('a file that the user cannot read configures nothing for them either')(error) ?? '';
  }
}
