import { symbolicTarget } from '../../git/files/refs.js';
import { existingAmong } from '../../git/host/pins.js';
import { HostRepository } from '../../git/host/repository.js';
import type { GitState } from '../repository/capture-git.js';
import type { GitChange, GitComparer } from '../repository/compare-git.js';
import type { Tracked } from '../repository/locate.js';
import { isIndexWhole, objectsIn } from '../repository/pin-changes.js';
import type { Choice, LaterEdits } from './choose-files.js';
import type { Authorship, Edit } from './later-edits.js';

export interface Commit {
  id: string;
  subject: string;
}

const MOST_COMMITS = 200;

/** No path holds a NUL, so these keys never meet a file's. */
export function gitEditOf({ repository, item, after = '' }: GitChange): Edit {
  return {
    key: `${repository.path}\0${item}`,
    version: after,
    mayBeHalfDone: item === 'stash' || item === 'operation',
  };
}

async function commitsSince(repository: Tracked, changes: readonly GitChange[], target: GitState): Promise<Commit[]> {
  const isTip = (item: string): boolean => item === 'HEAD' || item.startsWith('refs/heads/');
  const tips = changes.flatMap(({ item, after }) => (isTip(item) ? objectsIn(item, after) : []));
  if (tips.length === 0) return [];
  const known = Object.entries(target[repository.path]!.items).flatMap(([item, value]) =>
    isTip(item) ? objectsIn(item, value) : [],
  );
  const input = `${[...tips, ...known.map((oid) => `^${oid}`)].join('\n')}\n`;
  const args = ['log', '--ignore-missing', '--stdin', `--max-count=${MOST_COMMITS}`, '--format=%h %s'];
  const listing = await new HostRepository(repository).run(args, { input });
  return [...listing.matchAll(/^(\w+) ([^\n]*)/gm)].map(([, id = '', subject = '']) => ({ id, subject }));
}

export async function chooseGit(
  changes: readonly GitChange[],
  [target, present]: [GitState, GitState],
  authorship: Authorship,
  later: LaterEdits,
  comparer: GitComparer,
): Promise<Choice<GitChange> & { commits: Commit[] }> {
  const choice: Choice<GitChange> = { restore: [], conflicts: [], kept: [], lost: [] };
  const commits: Commit[] = [];
  for (const repository of new Set(changes.map((change) => change.repository))) {
    const own = changes.filter((change) => change.repository === repository);
    const isUsers = (change: GitChange): boolean => authorship.isLater(gitEditOf(change));
    const isShared = (change: GitChange): boolean => isUsers(change) && authorship.isSessions(gitEditOf(change).key);
    const stays = (change: GitChange): boolean =>
      isUsers(change) && later !== 'revert' && (later === 'keep' || !isShared(change));
    const needed = ({ item, before }: GitChange): string[] =>
      item === 'index' || item === 'operation' ? [] : objectsIn(item, before);
    const existing = await existingAmong(own.flatMap(needed), new HostRepository(repository));
    const current = symbolicTarget(present[repository.path]!.items.HEAD);
    const headStays = own.some((change) => change.item === 'HEAD' && stays(change));
    const movesBranch = own.some(({ item }) => item.startsWith('refs/heads/') && item !== current);
    const checkedOut = movesBranch ? await new HostRepository(repository).checkedOutBranches() : [];
    for (const change of own) {
      // Another worktree's branch is its own, and the one that the user has switched to must go on existing.
      const inUse = change.item === current ? headStays && !change.before : checkedOut.includes(change.item);
      if (isShared(change) && !inUse) choice.conflicts.push(change);
      if (inUse || stays(change)) choice.kept.push(change);
      else if (change.item === 'index' && !(await isIndexWhole(change, comparer))) choice.lost.push(change);
      else if (needed(change).every((oid) => existing.has(oid))) choice.restore.push(change);
      else choice.lost.push(change);
    }
    commits.push(
      ...(await commitsSince(
        repository,
        own.filter((change) => !choice.kept.includes(change)),
        target,
      )),
    );
  }
  return { ...choice, commits };
}
