// Has git print the changes: they are put in two trees of their own, under their real names.
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { spawnGit } from '../git/host/run.js';
import type { Change } from './compare.js';
import { isDirectory } from './modes.js';
import { baseName, parentPath, type RawPath } from './names.js';
import type { ObjectWriter } from './store/object-writer.js';
import type { Store } from './store/store.js';
import { encodeTree, type Entry } from './store/tree-format.js';

export interface PatchOptions {
  stat?: boolean;
  columns?: number;
}

/** Git calls a larger file binary without reading it. */
const LARGEST_TEXT = '32m';

export function hasContent(entry: Entry | undefined): entry is Entry {
  return entry !== undefined && !entry.unsaved && !isDirectory(entry.mode);
}

async function treeOf(objects: ObjectWriter, changes: readonly Change[], side: 'before' | 'after'): Promise<string> {
  const directories = new Map<RawPath, Entry[]>([['', []]]);
  const entriesOf = (path: RawPath): Entry[] => {
    if (!directories.has(path)) {
      entriesOf(parentPath(path));
      directories.set(path, []);
    }
    return directories.get(path)!;
  };
  for (const { path, [side]: entry } of changes) if (hasContent(entry)) entriesOf(parentPath(path)).push(entry);
  let oid = '';
  // Each directory was added after its parent, so this ends with the top.
  for (const [path, entries] of [...directories].reverse()) {
    oid = objects.add('tree', await encodeTree(entries));
    if (path !== '') entriesOf(parentPath(path)).push({ name: baseName(path), mode: 0o40755, oid });
  }
  return oid;
}

/** Nothing refers to the trees, so the next `prune` removes them. */
export async function writePatchTrees(objects: ObjectWriter, changes: readonly Change[]): Promise<string[]> {
  return [await treeOf(objects, changes, 'before'), await treeOf(objects, changes, 'after')];
}

export function spawnPatch(
  store: Store,
  trees: readonly string[],
  { stat, columns }: PatchOptions,
): ChildProcessWithoutNullStreams {
  const form = stat ? `--stat=${columns ?? 1000}` : '--patch';
  const args = ['diff-tree', '-r', '--find-renames', '--no-ext-diff', '--no-textconv', form];
  const config = { ...store.git.config, 'core.quotePath': 'false', 'core.bigFileThreshold': LARGEST_TEXT };
  return spawnGit([...args, ...trees], { ...store.git, config, input: '' });
}
