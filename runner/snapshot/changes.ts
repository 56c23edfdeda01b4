// What changed between two snapshots, as people are told it.
import { pathKinds } from '../common/path-kinds.js';
import { count, listSome } from '../common/text.js';
import { isTree, type Change } from './compare.js';
import { isDirectory } from './modes.js';
import { parentPath, toText } from '../common/raw-path.js';
import { describeItem, type GitChange } from './repository/compare-git.js';

export type Status = 'added' | 'modified' | 'deleted';

export interface Changes {
  /** A directory is listed, with a trailing slash, only when nothing in it is. */
  files: { path: string; status: Status }[];
  /** Added or modified files that a program on the host may run, and when. */
  hostExecuted: { path: string; when: string }[];
  /** What is new or changed, and too large or unreadable to have a copy. */
  unsaved: string[];
  /** Caches, which have no copy, in which files were changed or deleted. */
  caches: string[];
  /** Such as `branch main` and `the index`. */
  git: string[];
}

export function statusOf({ before, after }: Change): Status {
  if (before === undefined) return 'added';
  return after === undefined ? 'deleted' : 'modified';
}

/** Leaves out each directory that came or went with something in it. */
export function listFiles(changes: readonly Change[]): Changes['files'] {
  return changes.flatMap((change, index) => {
    const { path, before, after } = change;
    const onlyDirectories = [before, after].every((entry) => !entry || isDirectory(entry.mode));
    const next = changes[index + 1];
    if (onlyDirectories && !(before && after) && next && parentPath(next.path) === path) return [];
    return [{ path: toText(path || '.') + (onlyDirectories ? '/' : ''), status: statusOf(change) }];
  });
}

function hostExecuted({ path, after }: Change): Changes['hostExecuted'] {
  if (after === undefined || isTree(after) || path.endsWith('.sample')) return [];
  // Every installed package has a package.json.
  const bulk = pathKinds().dependencyDirectory(path);
  const kind = pathKinds().howHostRuns(path);
  if (!kind) return [];
  const counts = bulk === undefined || bulk.endsWith('.git') || kind.inDependencies;
  return counts ? [{ path: toText(path), when: kind.when }] : [];
}

export function describeChanges(changes: readonly Change[], git: readonly GitChange[]): Changes {
  const lacksCopy = ({ after }: Change): boolean => after?.unsaved === 'oversize' || after?.unsaved === 'unreadable';
  return {
    files: listFiles(changes.filter(({ before, after }) => before || after?.unsaved !== 'cache')),
    hostExecuted: changes.flatMap(hostExecuted),
    unsaved: changes.filter(lacksCopy).map(({ path }) => toText(path)),
    caches: changes.filter(({ before }) => before?.unsaved === 'cache').map(({ path }) => toText(path)),
    git: git.map(describeItem),
  };
}

/** Lines, safe for a terminal, on what deserves a look. */
export function warnings({ hostExecuted: executed, unsaved, caches }: Changes): string[] {
  const named = executed.map(({ path, when }) => `${path} (${when})`);
  return [
    ...(named.length > 0
      ? [`your machine may run these changed files, so read them first: ${listSome(named, 20)}`]
      : []),
    ...(unsaved.length > 0 ? [`too large or unreadable to save: ${listSome(unsaved)}`] : []),
    ...(caches.length > 0 ? [`files changed or deleted in caches, which have no copy: ${listSome(caches)}`] : []),
  ];
}

/** The exit summary: lines that are safe for a terminal, and none when nothing changed. */
export function summarise(changes: Changes): string[] {
  const tally = (['added', 'modified', 'deleted'] as const).flatMap((status) => {
    const amount = changes.files.filter((file) => file.status === status).length;
    return amount > 0 ? [`${count(amount, 'file')} ${status}`] : [];
  });
  const parts = [tally.join(', '), changes.git.length > 0 ? `changed ${listSome(changes.git)}` : ''].filter(Boolean);
  return parts.length > 0 ? [parts.join('; '), ...warnings(changes)] : [];
}
