import { SandboxError } from '../common/errors.js';
import { readText } from '../common/files.js';
import { noticeOnce } from '../common/notices.js';
import { printable } from '../common/text.js';

/** Whether `file` holds this format number. False if it is missing or damaged; a later format is an error. */
export function hasFormat(file: string, format: number): boolean {
  const text = readText(file)?.trim();
  if (text === undefined) return false;
  if (text === String(format)) return true;
  if (/^\d{1,4}$/.test(text) && Number(text) > format)
    throw new SandboxError(`${printable(file)} has format ${text}, and this release reads ${format}. Upgrade sandbox.`);
  noticeOnce(`${printable(file)} was damaged, and is written anew. You need do nothing.`);
  return false;
}
