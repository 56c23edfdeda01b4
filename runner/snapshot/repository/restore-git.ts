// Puts each item back to its `before`. Every step can be repeated, and what it replaces is pinned already.
import { readFileSync } from 'node:fs';
import { SandboxError } from '../../common/errors.js';
import { printable } from '../../common/text.js';
import { GitFiles } from '../../git/files/git-files.js';
import { git } from '../../git/host/run.js';
import { inRepository } from '../../git/host/locate.js';
import { stashRef } from '../../git/mirror/mirror.js';
import { OPERATION_DIRECTORIES, readOperation } from '../../git/files/operation.js';
import { symbolicTarget } from '../../git/files/refs.js';
import { parseReflog } from '../../git/files/reflog.js';
import { pushStash } from '../../git/import/stash.js';
import { NOT_AN_OPERATION } from './capture-git.js';
import type { GitChange, GitComparer, IndexCopy } from './compare-git.js';
import { otherOwner, returnToOwner, type Tracked } from './locate.js';

const REFLOG_MESSAGE = 'sandbox rollback';

function filesOf(repository: Tracked): GitFiles {
  return GitFiles.untrusted(repository.gitDirectory, otherOwner(repository));
}

/** So that a rollback stops before it has changed anything. */
export function refuseBusyIndex(changes: readonly GitChange[]): void {
  const busy = changes.find(({ repository, item }) => item === 'index' && filesOf(repository).stat('index.lock'));
  if (!busy) return;
  throw new SandboxError(
    `${printable(busy.repository.gitDirectory)}/index.lock exists. Let the git that is running finish, or remove the file if none is, and try again.`,
  );
}

async function restoreRefs(repository: Tracked, changes: readonly GitChange[]): Promise<void> {
  // Two steps, since one transaction cannot both delete `a/b` and create `a`.
  const deletions = changes.flatMap(({ item, before, after }) => (before ? [] : [`delete ${item} ${after}\n`]));
  const updates = changes.flatMap(({ item, before, after }) =>
    before ? [after ? `update ${item} ${before} ${after}\n` : `create ${item} ${before}\n`] : [],
  );
  for (const lines of [deletions, updates].filter(({ length }) => length > 0)) {
    await git(
      ['update-ref', '--no-deref', '-m', REFLOG_MESSAGE, '--stdin'],
      inRepository(repository, { input: lines.join('') }),
    );
  }
}

async function restoreHead(repository: Tracked, head: string): Promise<void> {
  const branch = symbolicTarget(head);
  const args = branch ? ['symbolic-ref'] : ['update-ref', '--no-deref'];
  await git([...args, '-m', REFLOG_MESSAGE, 'HEAD', branch ?? head], inRepository(repository));
}

async function restoreStash(repository: Tracked, reflog: string | undefined): Promise<void> {
  await git(['update-ref', '-d', stashRef(repository)], inRepository(repository));
  await pushStash({ ...repository, stash: [] }, parseReflog(reflog));
}

function restoreOperation(files: GitFiles, saved = '[]'): void {
  const present = [...readOperation(files).keys()].filter((name) => name !== NOT_AN_OPERATION);
  for (const name of [...present, ...OPERATION_DIRECTORIES]) files.remove(name);
  for (const [name, bytes] of JSON.parse(saved) as [string, string][]) files.write(name, Buffer.from(bytes, 'latin1'));
}

async function restoreIndex(repository: Tracked, copy: IndexCopy | undefined): Promise<void> {
  if (!copy) return filesOf(repository).remove('index');
  // An entry of `git add -N` names the empty blob, and is in no tree that could pin it.
  await git(['hash-object', '-w', '--stdin'], inRepository(repository));
  filesOf(repository).write('index', readFileSync(copy.file), { modified: new Date(copy.mtimeMs) });
}

export async function restoreGit(changes: readonly GitChange[], comparer: GitComparer): Promise<void> {
  for (const repository of new Set(changes.map((change) => change.repository))) {
    const own = changes.filter((change) => change.repository === repository);
    await restoreRefs(
      repository,
      own.filter(({ item }) => item.startsWith('refs/')),
    );
    for (const { item, before } of own) {
      if (item === 'HEAD' && before) await restoreHead(repository, before);
      if (item === 'stash') await restoreStash(repository, before);
      if (item === 'operation') restoreOperation(filesOf(repository), before);
      if (item === 'index') await restoreIndex(repository, before ? comparer.indexCopy(before) : undefined);
    }
    returnToOwner(repository);
  }
}
