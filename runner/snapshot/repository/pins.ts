// A ref, stash entry or index that has changed may have been all that kept its objects from `git gc`.
// So both sides of each change get a ref in the repository. A session that changes none writes nothing there.
import { copyFileSync } from 'node:fs';
import { type Repository } from '../../git/host/locate.js';
import { isObjectId } from '../../git/files/refs.js';
import { parseReflog } from '../../git/files/reflog.js';
import { HostRepository } from '../../git/host/repository.js';
import type { GitChange, GitComparer } from './compare-git.js';

export function pinPrefix(session: string): string {
  return `refs/sandbox/keep/${session}/`;
}

/** The commits or tags that an item's value names. */
export function objectsIn(item: string, value = ''): string[] {
  if (item === 'stash') return parseReflog(value).map(({ id }) => id);
  if (item === 'operation') return value.match(/\b[0-9a-f]{40}([0-9a-f]{24})?\b/g) ?? [];
  return isObjectId(value) ? [value] : [];
}

export async function existingAmong(oids: readonly string[], host: HostRepository): Promise<Set<string>> {
  const missing = await host.missing(oids);
  return new Set(oids.filter((oid) => !missing.has(oid)));
}

/** A tree that holds all that an index names. */
async function treeOfIndex(file: string, host: HostRepository): Promise<string[]> {
  // `write-tree` rewrites the index that it is given.
  copyFileSync(file, `${file}-tree`);
  const withIndex = { env: { GIT_INDEX_FILE: `${file}-tree` }, config: { 'core.splitIndex': 'false' } };
  const written = await host.attempt(['write-tree'], withIndex);
  if (written.status === 0) return [written.stdout.toString().trim()];
  // In the middle of a merge there is no such tree, and a flat one serves as well.
  const { stdout } = await host.attempt(['ls-files', '--stage'], withIndex);
  const blobs = new Set(stdout.toString().match(/(?<=^1[02]0\d{3} )[0-9a-f]+/gm));
  const input = [...(await existingAmong([...blobs], host))].map((oid) => `100644 blob ${oid}\t${oid}\n`).join('');
  return input === '' ? [] : [await host.run(['mktree'], { input })];
}

export async function pin(session: string, changes: readonly GitChange[], comparer: GitComparer): Promise<void> {
  for (const repository of new Set(changes.map((change) => change.repository))) {
    const host = new HostRepository(repository);
    const oids: string[] = [];
    for (const { item, before, after } of changes.filter((change) => change.repository === repository)) {
      for (const value of [before, after]) {
        if (item !== 'index') oids.push(...objectsIn(item, value));
        else if (value) oids.push(...(await treeOfIndex(comparer.indexCopy(value).file, host)));
      }
    }
    const pins = [...(await existingAmong(oids, host))].map((to) => ({
      name: pinPrefix(session) + to,
      to,
      force: true,
    }));
    await host.moveRefs(pins, { reason: 'sandbox: pinned' });
    host.returnToOwner();
  }
}

export async function unpin(session: string, repositories: readonly Repository[]): Promise<void> {
  for (const repository of repositories) {
    const host = new HostRepository(repository);
    const pins = [...(await host.refs())].filter(([name]) => name.startsWith(pinPrefix(session)));
    await host.moveRefs(
      pins.map(([name, from]) => ({ name, from })),
      { reason: 'sandbox: unpinned' },
    );
    host.returnToOwner();
  }
}
