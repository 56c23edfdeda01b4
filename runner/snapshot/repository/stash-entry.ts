// `--snapshot stash`: an entry as `git stash -u` makes, built from a copy of the index so that nothing else changes.
import { copyFileSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { unlessMissing } from '../../common/files.js';
import { git, gitBytes, tryGit, type GitOptions } from '../../git/host/run.js';
import type { Repository } from '../../git/host/locate.js';
import { MaskMemory } from '../../state/masked.js';
import { isAtOrBelow, toRaw, toText } from '../names.js';
import type { Store } from '../store/store.js';
import { returnToOwner } from './locate.js';

const STASH_IDENTITY = {
  GIT_AUTHOR_NAME: 'sandbox',
  GIT_AUTHOR_EMAIL: 'sandbox@localhost',
  GIT_COMMITTER_NAME: 'sandbox',
  GIT_COMMITTER_EMAIL: 'sandbox@localhost',
};

/** A filter is a program, and the project may hold it. */
async function withoutFilters(options: GitOptions): Promise<Record<string, string>> {
  const { stdout } = await tryGit(['config', '-z', '--name-only', '--get-regexp', '^filter\\.'], options);
  const keys = stdout.toString().split('\0').filter(Boolean);
  return Object.fromEntries(keys.map((key) => [key, key.endsWith('.required') ? 'false' : '']));
}

/** Returns why git can make no entry, or undefined once it has. */
export async function leaveStashEntry(
  { project, id }: { project: string; id: string },
  repository: Repository,
  store: Store,
  leftOut: readonly string[],
): Promise<string | undefined> {
  const plain = { cwd: project, gitDirectory: repository.gitDirectory };
  const head = (await tryGit(['rev-parse', '-q', '--verify', 'HEAD^{commit}'], plain)).stdout.toString().trim();
  if (head === '') return 'the repository has no commit yet';
  const config = { ...(await withoutFilters(plain)), 'core.safecrlf': 'false', 'core.splitIndex': 'false' };
  const using = (index: string): GitOptions => ({
    ...plain,
    config,
    env: { ...STASH_IDENTITY, GIT_WORK_TREE: project, GIT_INDEX_FILE: store.temporary(index) },
  });
  const [tracked, untracked] = [using('tracked'), using('untracked')];
  const index = join(repository.gitDirectory, 'index');
  unlessMissing(() => {
    copyFileSync(index, store.temporary('tracked'));
    // Git rereads the files that are as new as the index.
    utimesSync(store.temporary('tracked'), new Date(), statSync(index).mtime);
  });
  const staged = await tryGit(['write-tree'], tracked);
  if (staged.status !== 0) return 'the index has unmerged files';

  const excluded = leftOut.map(toRaw);
  // The stash can be read inside.
  const masked = new MaskMemory(project);
  const list = async (...args: string[]): Promise<string[]> =>
    (await gitBytes(args, tracked))
      .toString('latin1')
      .split('\0')
      .filter((path) => path !== '' && !path.endsWith('/') && !excluded.some((out) => isAtOrBelow(path, out)))
      .filter((path) => !masked.has(toText(path)));
  const treeWith = async (paths: string[], options: GitOptions): Promise<string> => {
    const input = Buffer.from(paths.map((path) => `${path}\0`).join(''), 'latin1');
    await git(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], { ...options, input });
    return git(['write-tree'], options);
  };
  const message = `sandbox: before session ${id}`;
  const commit = (tree: string, ...parents: string[]): Promise<string> =>
    git(['commit-tree', '--no-gpg-sign', '-m', message, ...parents.flatMap((oid) => ['-p', oid]), tree], tracked);

  const others = await list('ls-files', '--others', '--exclude-standard', '-z');
  const parents = [head, await commit(staged.stdout.toString().trim(), head)];
  if (others.length > 0) parents.push(await commit(await treeWith(others, untracked)));
  const changed = await list('diff-files', '--name-only', '--ignore-submodules', '-z');
  const entry = await commit(await treeWith(changed, tracked), ...parents);
  await git(['update-ref', '--create-reflog', '-m', message, 'refs/stash', entry], tracked);
  returnToOwner(repository);
  return undefined;
}
