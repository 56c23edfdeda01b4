// The files of a worktree that neither git, its last checkpoint nor the checkout has.
import { createHash } from 'node:crypto';
import { createReadStream, readdirSync, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { hasCode } from '../../common/errors.js';
import { pathKinds } from '../../common/path-kinds.js';
import { count } from '../../common/text.js';
import { childPath, toRaw, toText, type RawPath } from '../../common/raw-path.js';
import { HostRepository } from '../host/repository.js';
import { below, statBelow } from './paths.js';
import { isFromPopulating } from './populate.js';
import { uncommittedPaths, watchedPaths } from './status.js';
import { gitlinksOf } from './submodules.js';
import type { Worktree } from './worktrees.js';

/** A virtualenv's copy differs in the project's path, which these files name. */
const RELOCATED = /\/(bin|site-packages)\/[^/]+$/;
const MOST_SCRIPT_BYTES = 1 << 20;
/** A directory with more than this is named as a whole. */
const MOST_NAMED = 10;

export interface InGit {
  /** The files that git has as they are now, and the gitfiles that lead to it. */
  files: Set<RawPath>;
  isDirty: boolean;
  /** Submodules with uncommitted changes. */
  dirtySubmodules: string[];
}

/** Counts only what is committed. */
export async function findInGit(repository: HostRepository): Promise<InGit> {
  const [files, dirty] = await Promise.all([watchedPaths(repository), uncommittedPaths(repository)]);
  for (const file of dirty) files.delete(file);
  const found: InGit = { files, isDirty: dirty.length > 0, dirtySubmodules: [] };
  if (statBelow(repository.tree!, '.git')?.isFile()) found.files.add('.git');
  for (const path of (await gitlinksOf(repository)).keys()) {
    const submodule = HostRepository.ofCheckout(join(repository.tree!, path));
    if (!submodule) continue;
    const inner = await findInGit(submodule);
    for (const file of inner.files) found.files.add(childPath(toRaw(path), file));
    if (inner.isDirty || inner.dirtySubmodules.length > 0) found.dirtySubmodules.push(path);
  }
  return found;
}

async function contentOf(root: string, path: RawPath, stats: Stats): Promise<string> {
  if (stats.isSymbolicLink()) return `link ${readlinkSync(below(root, path), 'latin1')}`;
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(below(root, path))) hash.update(chunk);
  return hash.digest('hex');
}

async function checkoutHas({ checkout, path: root }: Worktree, path: RawPath, stats: Stats): Promise<boolean> {
  const twin = statBelow(checkout, path);
  if (twin?.isFile() && stats.isFile() && RELOCATED.test(path) && Math.max(twin.size, stats.size) < MOST_SCRIPT_BYTES) {
    const text = (directory: string): string =>
      readFileSync(below(directory, path), 'latin1').replaceAll(toRaw(directory), '');
    if (text(root) === text(checkout)) return true;
  }
  if (twin?.size !== stats.size || !(twin.isFile() || twin.isSymbolicLink())) return false;
  return (await contentOf(root, path, stats)) === (await contentOf(checkout, path, twin));
}

/** Their names, for people. `isSaved` tells whether git or a checkpoint has a file. */
export async function filesWithNoCopy(worktree: Worktree, isSaved: (path: RawPath) => boolean): Promise<string[]> {
  const root = worktree.path;
  const repository = HostRepository.ofCheckout(root);
  const isCopy = repository && isFromPopulating(repository);
  let total = 0;

  const visitDirectory = async (directory: RawPath): Promise<string[]> => {
    const before = total;
    const names: string[] = [];
    for (const name of readdirSync(below(root, directory), 'latin1').sort())
      names.push(...(await visit(childPath(directory, name))));
    if (directory === '' || names.length <= MOST_NAMED) return names;
    return [`${count(total - before, 'file')} in ${toText(directory)}/`];
  };
  const visit = async (path: RawPath): Promise<string[]> => {
    if (pathKinds().isDisposable(path)) return [];
    try {
      const stats = statBelow(root, path);
      if (stats?.isDirectory()) return await visitDirectory(path);
      if (!stats || !(stats.isFile() || stats.isSymbolicLink())) return [];
      if (isSaved(path) || isCopy?.(stats) || (await checkoutHas(worktree, path, stats))) return [];
    } catch (error) {
      // What cannot be read is not known to have a copy.
      if (!hasCode(error, 'EACCES', 'EPERM', 'ENAMETOOLONG')) throw error;
    }
    total++;
    return [toText(path)];
  };
  return visitDirectory('');
}
