// A receipt records what an install changed, so that an uninstall can restore it exactly. The edited file alone does
// not show whether the file, its directory or an empty `"hooks": {}` was there before.
import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { diffChars } from 'diff';
import * as v from 'valibot';
import { writeAtomic } from '../common/files.js';
import { readOrReport } from '../common/stored.js';
import { stateDirectory, stateHome } from '../state/home.js';

export interface Receipt {
  version: 1;
  /** The hash of the text as we left it. */
  installed: string;
  /** The stretches of that text that were there before, by offset: the file may hold keys, so it is not copied. */
  kept: [start: number, end: number][];
  madeFile: boolean;
  /** The topmost directory that we made. */
  madeDirectory?: string;
}

const receiptSchema = v.object({
  version: v.literal(1),
  installed: v.string(),
  kept: v.array(v.tuple([v.number(), v.number()])),
  madeFile: v.boolean(),
  madeDirectory: v.optional(v.string()),
});

const hash = (text: string): string => createHash('sha256').update(text).digest('hex');
const receiptFile = (path: string): string => join(stateHome(), 'hooks/receipts', `${hash(path).slice(0, 16)}.json`);

export function readReceipt(path: string): Receipt | undefined {
  const advice = 'An uninstall still removes the hook, but may leave an empty file or section. You can delete it.';
  return readOrReport(receiptFile(path), receiptSchema, advice);
}

/** `after` is `before` with text inserted. */
export function writeReceipt(path: string, before: string | undefined, after: string, madeDirectory?: string): void {
  const kept: Receipt['kept'] = [];
  let offset = 0;
  for (const { added, value } of diffChars(before ?? '', after)) {
    if (!added) kept.push([offset, offset + value.length]);
    offset += value.length;
  }
  const receipt: Receipt = { version: 1, installed: hash(after), kept, madeFile: before === undefined, madeDirectory };
  stateDirectory('hooks/receipts');
  writeAtomic(receiptFile(path), JSON.stringify(receipt));
}

export function dropReceipt(path: string): void {
  rmSync(receiptFile(path), { force: true });
}

/** The text before the install, if nothing has changed it since. */
export function originalText(receipt: Receipt, text: string): string | undefined {
  return receipt.installed === hash(text) ? receipt.kept.map((span) => text.slice(...span)).join('') : undefined;
}
