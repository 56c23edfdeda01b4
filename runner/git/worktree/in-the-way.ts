// What a merge changes in the checkout, and which of the user's own work that would overwrite.
// A file that is already as the merge wants it is in nobody's way, which is how a second run finishes the first.
import { readdirSync, type Stats } from 'node:fs';
import { ancestorsOf, childPath, type RawPath } from '../../common/raw-path.js';
import { stampOf } from '../files/git-files.js';
import { GITLINK_MODE, rawFields, treeChanges, type TreeChange, type Version } from '../host/listings.js';
import type { HostRepository } from '../host/repository.js';
import { withDraftIndex } from '../host/draft-index.js';
import { below, statBelow } from './paths.js';
import { uncommittedPaths, watchedPaths } from './status.js';

export interface FileChange extends TreeChange {
  /** The file that was at the path when the merge was planned: its stamp, or '' for none. */
  seen: string;
}

export const isFileVersion = (version?: Version): boolean => version !== undefined && version.mode !== GITLINK_MODE;

/** What is at a path of the checkout. Nothing counts that lies behind a symlink. */
export function statInCheckout(root: string, path: RawPath): Stats | undefined {
  const isReachable = ancestorsOf(path).every((parent) => statBelow(root, parent)?.isDirectory());
  return isReachable ? statBelow(root, path) : undefined;
}

export function fileStamp(root: string, path: RawPath): string {
  const stats = statInCheckout(root, path);
  return stats?.isDirectory() ? '' : stampOf(stats);
}

export async function changesBetween(checkout: HostRepository, head: string, tree: string): Promise<FileChange[]> {
  const changes = await treeChanges(checkout, head, tree);
  return changes.map((change) => ({ ...change, seen: fileStamp(checkout.tree!, change.path) }));
}

/** The paths whose file is not this side of its change. */
async function differingFrom(
  checkout: HostRepository,
  changes: readonly FileChange[],
  side: 'before' | 'after',
): Promise<Set<RawPath>> {
  const files = changes.filter((change) => isFileVersion(change[side]));
  const unexpected = changes.filter((change) => !isFileVersion(change[side]) && change.seen).map(({ path }) => path);
  if (files.length === 0) return new Set(unexpected);
  return withDraftIndex(checkout, async (index) => {
    await index.setEntries(files.map(({ path, [side]: version }) => [path, version]));
    await index.refresh();
    const differing = await rawFields(checkout, ['diff-files', '-z', '--name-only'], index.options());
    return new Set([...unexpected, ...differing]);
  });
}

function filesBelow(root: string, directory: RawPath): RawPath[] {
  return readdirSync(below(root, directory), 'latin1')
    .map((name) => childPath(directory, name))
    .flatMap((path) => (statBelow(root, path)?.isDirectory() ? filesBelow(root, path) : path));
}

/** Files where the merge needs a directory, and files in a directory where it needs a file. */
function misplacedFiles(root: string, changes: readonly FileChange[]): RawPath[] {
  const changed = new Set(changes.map(({ path }) => path));
  const arriving = changes.filter(({ after }) => after);
  const parents = [...new Set(arriving.flatMap(({ path }) => ancestorsOf(path)))];
  const directories = arriving.filter(
    ({ path, after, seen }) => isFileVersion(after) && !seen && statInCheckout(root, path),
  );
  return [
    ...parents.filter((path) => fileStamp(root, path)),
    ...directories.flatMap(({ path }) => filesBelow(root, path)),
  ].filter((path) => !changed.has(path));
}

export async function pathsInTheWay(
  checkout: HostRepository,
  head: string,
  tree: string,
  changes: readonly FileChange[],
): Promise<RawPath[]> {
  if (changes.length === 0) return [];
  const stagedOver = async (base: string): Promise<Set<RawPath>> =>
    new Set(await rawFields(checkout, ['diff-index', '--cached', '-z', '--name-only', base, '--']));
  const [dirty, staged, notMerged, watched] = await Promise.all([
    uncommittedPaths(checkout).then((paths) => new Set(paths)),
    stagedOver(head),
    stagedOver(tree),
    watchedPaths(checkout),
  ]);
  const suspects = changes.filter(({ path, seen }) => dirty.has(path) || (seen && !watched.has(path)));
  const [notOld, notNew] = await Promise.all([
    differingFrom(checkout, suspects, 'before'),
    differingFrom(checkout, suspects, 'after'),
  ]);
  const isUsers = ({ path, status, seen }: FileChange): boolean => {
    if (staged.has(path)) return notMerged.has(path) || notNew.has(path);
    // A submodule that becomes a file, or the reverse, is absent for a moment.
    return notOld.has(path) && notNew.has(path) && (seen !== '' || status !== 'T');
  };
  return [...suspects.filter(isUsers).map(({ path }) => path), ...misplacedFiles(checkout.tree!, changes)];
}
