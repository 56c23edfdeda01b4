// Slow work reads the store with no lock: a patch in a pager, or the search for deltas. Each such reader has a directory
// in the store meanwhile, and no object is dropped while there is one.
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { unlessMissing } from '../../common/files.js';
import { isMarkAlive, markOfThisProcess } from '../../common/processes/owner.js';
import type { Store } from './store.js';

export function makeReaderDirectory(store: Store): string {
  mkdirSync(store.file('readers'), { recursive: true });
  return mkdtempSync(store.file('readers', `${markOfThisProcess()}.`));
}

/** Clears what killed readers left. */
export function hasReaders(store: Store): boolean {
  const living = (unlessMissing(() => readdirSync(store.file('readers'))) ?? []).filter((name) => {
    if (isMarkAlive(name)) return true;
    rmSync(store.file('readers', name), { recursive: true, force: true });
    return false;
  });
  return living.length > 0;
}
