// What a session with no terminal leaves for `attach` and `wait`: its command's last output, and our own lines.
import { appendFileSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readText, unlessMissing } from '../common/files.js';
import { stateDirectory } from '../state/home.js';
import { sessionPath } from '../state/sessions.js';

const OUTPUT_FILE = 'output';
const NOTICES_FILE = 'notices';
const DEBUG_FILE = 'debug.log';

export function saveLastOutput(id: string, output: Buffer): void {
  writeFileSync(sessionPath(id, OUTPUT_FILE), output, { mode: 0o600 });
}

export function readLastOutput(id: string): Buffer {
  return unlessMissing(() => readFileSync(sessionPath(id, OUTPUT_FILE))) ?? Buffer.alloc(0);
}

export function saveNotice(id: string, line: string): void {
  appendFileSync(sessionPath(id, NOTICES_FILE), `${line}\n`, { mode: 0o600 });
}

export function readNotices(id: string): string[] {
  return readText(sessionPath(id, NOTICES_FILE))?.trimEnd().split('\n') ?? [];
}

/** The stderr of a detached session under `SANDBOX_DEBUG`. It is opened before the session has a directory. */
export class DebugFile {
  private readonly path = join(stateDirectory(), `starting-${process.pid}-${DEBUG_FILE}`);
  readonly fd = openSync(this.path, 'w', 0o600);

  /** Returns its new path, where it expires with the session. */
  moveToSession(id: string): string {
    const path = sessionPath(id, DEBUG_FILE);
    renameSync(this.path, path);
    return path;
  }

  /** For a session that did not start: removes the file, and returns what it held. */
  discard(): string {
    const text = readText(this.path) ?? '';
    rmSync(this.path, { force: true });
    return text;
  }
}
