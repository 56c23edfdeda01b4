import { dirname, join } from 'node:path';
import { askGit } from '../../git/host/run.js';
import { exists } from './disk.js';

export interface Change {
  path: string;
  kind: 'staged' | 'modified' | 'untracked' | 'ignored';
}

export function repositoryOf(path: string): string | undefined {
  for (let at = path; ; at = dirname(at)) {
    if (exists(join(at, '.git'))) return at;
    if (at === dirname(at)) return undefined;
  }
}

/** All that no commit holds, or undefined when git cannot say. */
export function changesIn(root: string): Change[] | undefined {
  const args = ['status', '--porcelain', '-z', '--no-renames', '--ignored=matching', '-unormal'];
  const lines = askGit(root, args)?.split('\0');
  return lines?.flatMap((line): Change[] => {
    const path = join(root, line.slice(3)).replace(/\/$/, '');
    // A deleted file has no content left to lose.
    if (line === '' || /^(.D|D )/.test(line)) return [];
    if (line[0] === '?') return [{ path, kind: 'untracked' }];
    if (line[0] === '!') return [{ path, kind: 'ignored' }];
    // Choosing a side of a conflict loses nothing: both are committed.
    return [{ path, kind: line[1] === ' ' || /^(U.|.U|AA)/.test(line) ? 'staged' : 'modified' }];
  });
}
