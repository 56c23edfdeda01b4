// Root at work in another user's repository.
import { lchownSync, lstatSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isRoot } from '../../host/host.js';
import type { FileOwner } from '../files/git-files.js';
import type { Repository } from './locate.js';

/** Whose the repository is, when we are root and it is someone else's. */
export function otherOwner({ commonDirectory }: Repository): FileOwner | undefined {
  const stats = isRoot() ? statSync(commonDirectory, { throwIfNoEntry: false }) : undefined;
  return stats && stats.uid !== 0 ? { uid: stats.uid, gid: stats.gid } : undefined;
}

/** Call it after writing: what root's git made in another user's repository would lock that user out. */
export function returnToOwner(repository: Repository): void {
  const owner = otherOwner(repository);
  if (!owner) return;
  for (const name of readdirSync(repository.commonDirectory, { recursive: true, encoding: 'utf8' })) {
    const path = join(repository.commonDirectory, name);
    if (lstatSync(path, { throwIfNoEntry: false })?.uid === 0) lchownSync(path, owner.uid, owner.gid);
  }
}
