// The real object stores that a mirror borrows, and where git inside looks for them.
import { realpathSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { unlessMissing } from '../../common/files.js';
import { bind, type Mount } from '../../common/mount.js';
import { GitFiles } from '../files/git-files.js';
import type { Mirror } from './mirror.js';

/** The real objects are lent out below this, away from any `rm -rf .git`. */
export const BORROWED = '/.sandbox-git';
/** Git follows no longer chain of alternates. */
const MAX_ALTERNATE_DEPTH = 5;

/** An object store, and those that it borrows from in turn, each where git inside will look for it. */
function storeMounts(path: string, target: string, mayLend: (store: string) => boolean, depth = 0): Mount[] {
  const source = unlessMissing(() => realpathSync.native(path));
  if (source === undefined || !mayLend(source) || depth > MAX_ALTERNATE_DEPTH) return [];
  const alternates = GitFiles.trusted(source).text('info/alternates')?.split('\n') ?? [];
  return [
    bind(source, target),
    ...alternates
      .filter((line) => basename(line) === 'objects')
      .flatMap((line) => storeMounts(resolve(source, line), resolve(target, line), mayLend, depth + 1)),
  ];
}

/** The real objects, read-only. Git LFS looks for its own beside every alternate. */
export function borrowedMounts(
  { commonDirectory, borrowedAt }: Pick<Mirror, 'commonDirectory' | 'borrowedAt'>,
  mayLend: (store: string) => boolean,
): Mount[] {
  return borrowedAt === undefined
    ? []
    : ['objects', 'lfs/objects'].flatMap((store) =>
        storeMounts(join(commonDirectory, store), join(borrowedAt, store), mayLend),
      );
}
