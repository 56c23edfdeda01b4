// What a session with no terminal leaves for `attach` and `wait`: its command's last output, and our own lines.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { readText, unlessMissing } from '../common/files.js';
import { sessionPath } from '../state/sessions.js';

const OUTPUT_FILE = 'output';
const NOTICES_FILE = 'notices';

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
