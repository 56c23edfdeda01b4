// A ref, stash entry or index that has changed may have been all that kept its objects from `git gc`.
// So both sides of each change get a ref in the repository. A session that changes none writes nothing there.
import { copyFileSync } from 'node:fs';
import { git, tryGit, type GitOptions } from '../../git/host/run.js';
import { inRepository, type Repository } from '../../git/host/locate.js';
import { isObjectId } from '../../git/files/refs.js';
import { parseReflog } from '../../git/files/reflog.js';
import type { GitChange, GitComparer } from './compare-git.js';
import { returnToOwner } from './locate.js';

export function pinPrefix(session: string): string {
  return `refs/sandbox/keep/${session}/`;
}

/** The commits or tags that an item's value names. */
export function objectsIn(item: string, value = ''): string[] {
  if (item === 'stash') return parseReflog(value).map(({ id }) => id);
  if (item === 'operation') return value.match(/\b[0-9a-f]{40}([0-9a-f]{24})?\b/g) ?? [];
  return isObjectId(value) ? [value] : [];
}

export async function existingAmong(oids: readonly string[], options: GitOptions): Promise<Set<string>> {
  if (oids.length === 0) return new Set();
  const found = await git(['cat-file', '--batch-check=%(objectname)'], { ...options, input: `${oids.join('\n')}\n` });
  return new Set(found.split('\n').filter((line) => !line.endsWith(' missing')));
}

/** A tree that holds all that an index names. */
async function treeOfIndex(file: string, options: GitOptions): Promise<string[]> {
  // `write-tree` rewrites the index that it is given.
  copyFileSync(file, `${file}-tree`);
  const withIndex = {
    ...options,
    env: { ...options.env, GIT_INDEX_FILE: `${file}-tree` },
    config: { 'core.splitIndex': 'false' },
  };
  const written = await tryGit(['write-tree'], withIndex);
  if (written.status === 0) return [written.stdout.toString().trim()];
  // In the middle of a merge there is no such tree, and a flat one serves as well.
  const { stdout } = await tryGit(['ls-files', '--stage'], withIndex);
  const blobs = new Set(stdout.toString().match(/(?<=^1[02]0\d{3} )[0-9a-f]+/gm));
  const input = [...(await existingAmong([...blobs], options))].map((oid) => `100644 blob ${oid}\t${oid}\n`).join('');
  return input === '' ? [] : [await git(['mktree'], { ...options, input })];
}

export async function pin(session: string, changes: readonly GitChange[], comparer: GitComparer): Promise<void> {
  for (const repository of new Set(changes.map((change) => change.repository))) {
    const options = inRepository(repository);
    const oids: string[] = [];
    for (const { item, before, after } of changes.filter((change) => change.repository === repository)) {
      for (const value of [before, after]) {
        if (item !== 'index') oids.push(...objectsIn(item, value));
        else if (value) oids.push(...(await treeOfIndex(comparer.indexCopy(value).file, options)));
      }
    }
    const input = [...(await existingAmong(oids, options))].map((oid) => `update ${pinPrefix(session)}${oid} ${oid}\n`);
    if (input.length > 0) await git(['update-ref', '--stdin'], { ...options, input: input.join('') });
    returnToOwner(repository);
  }
}

export async function unpin(session: string, repositories: readonly Repository[]): Promise<void> {
  for (const repository of repositories) {
    const options = inRepository(repository);
    const input = await git(['for-each-ref', '--format=delete %(refname)', pinPrefix(session)], options);
    if (input !== '') await git(['update-ref', '--stdin'], { ...options, input: `${input}\n` });
    returnToOwner(repository);
  }
}
