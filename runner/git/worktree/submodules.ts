// A worktree has its own clone of each submodule. Git never enters one by itself: each is its own `HostRepository`.
import { existsSync, mkdirSync, rmdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { isWithin } from '../../common/files.js';
import type { Reporter } from '../../common/reporter.js';
import { printable } from '../../common/text.js';
import { toText } from '../../common/raw-path.js';
import { GitFiles } from '../files/git-files.js';
import { GITLINK_MODE, rawFields } from '../host/listings.js';
import { listModules } from '../host/locate.js';
import { HostRepository } from '../host/repository.js';
import { fieldsOf } from '../host/run.js';
import { withDraftIndex } from '../host/draft-index.js';
import { reportUnfiltered } from './filters.js';
import { uncommittedPaths } from './status.js';

const LOCAL_ONLY = { GIT_ALLOW_PROTOCOL: 'file' };

/** Writes HEAD's files into an empty working tree, and makes its index. */
export async function checkOutHead(
  repository: HostRepository,
  reporter: Reporter,
  config: Record<string, string> = {},
): Promise<void> {
  await withDraftIndex(repository, async (index) => {
    await index.run(['read-tree', '--reset', '-u', 'HEAD'], { config: { 'checkout.workers': '0', ...config } });
    await index.install();
  });
  await reportUnfiltered(repository, reporter);
}

/** The commit that the index has for each submodule, by path. */
export async function gitlinksOf(repository: HostRepository): Promise<Map<string, string>> {
  const entries = await rawFields(repository, ['ls-files', '--stage', '-z']);
  return new Map(
    entries
      .filter((entry) => entry.startsWith(GITLINK_MODE))
      .map((entry) => [toText(entry.slice(entry.indexOf('\t') + 1)), entry.split(' ')[1]!]),
  );
}

/** The submodules that have uncommitted changes, at any depth. Only a commit in the submodule itself can hold those. */
export async function dirtySubmodulesOf(repository: HostRepository): Promise<string[]> {
  if (!existsSync(join(repository.tree!, '.gitmodules'))) return [];
  const dirty: string[] = [];
  for (const path of (await gitlinksOf(repository)).keys()) {
    const submodule = HostRepository.ofCheckout(join(repository.tree!, path));
    if (!submodule || !isWithin(submodule.gitDirectory, repository.gitDirectory)) continue;
    if ((await uncommittedPaths(submodule)).length > 0) dirty.push(path);
    dirty.push(...(await dirtySubmodulesOf(submodule)).map((inner) => join(path, inner)));
  }
  return dirty;
}

/**
 * Checks out the submodules that the checkout has, from its own copies and with no network.
 * `destination` is where the files of `to` will be in the end.
 */
export async function cloneSubmodules(
  from: string,
  to: HostRepository,
  destination: string,
  reporter: Reporter,
): Promise<void> {
  if (!existsSync(join(to.tree!, '.gitmodules'))) return;
  const gitlinks = await gitlinksOf(to);
  const listing = await to.ask(['config', '-z', '--file', '.gitmodules', '--get-regexp', '^submodule\\..*\\.path$']);
  for (const record of fieldsOf(listing.stdout.toString())) {
    const [, name = '', path = ''] = /^submodule\.(.*)\.path\n(.*)$/s.exec(record) ?? [];
    const commit = gitlinks.get(path);
    const source = commit && HostRepository.ofCheckout(join(from, path));
    if (!commit || !source || name.split('/').includes('..')) continue;
    if ((await source.missing([commit])).size > 0) {
      reporter.notice(printable(`the submodule ${path} is not checked out in the worktree: yours lacks ${commit}.`));
      continue;
    }
    const [tree, gitDirectory] = [join(to.tree!, path), join(to.gitDirectory, 'modules', name)];
    // Git wants to make the directory itself.
    if (!existsSync(tree)) continue;
    rmdirSync(tree);
    mkdirSync(dirname(gitDirectory), { recursive: true });
    await to.run(['clone', '-q', '--no-checkout', '--origin=origin', '--', source.gitDirectory, gitDirectory], {
      env: { ...LOCAL_ONLY, GIT_WORK_TREE: tree },
    });
    writeFileSync(join(tree, '.git'), `gitdir: ${relative(join(destination, path), gitDirectory)}\n`);
    const clone = new HostRepository({ gitDirectory, commonDirectory: gitDirectory }, tree);
    await clone.moveRefs([{ name: 'HEAD', to: commit, force: true }], { reason: 'sandbox worktree' });
    await checkOutHead(clone, reporter, { 'lfs.storage': join(source.commonDirectory, 'lfs') });
    const origin = await source.ask(['config', 'remote.origin.url']);
    if (origin.status === 0) await clone.setConfig('remote.origin.url', origin.stdout.toString().trimEnd());
    await cloneSubmodules(join(from, path), clone, join(destination, path), reporter);
    await clone.setConfig('core.worktree', relative(gitDirectory, join(destination, path)));
  }
}

/**
 * Copies the commits of a worktree's submodules to the checkout's. `from` and `to` are git directories.
 * Returns, in words, the unpushed commits that have no clone there to take them.
 */
export async function saveSubmoduleCommits(name: string, from: string, to: string): Promise<string[]> {
  const open = (gitDirectory: string): HostRepository =>
    new HostRepository({ gitDirectory, commonDirectory: gitDirectory });
  const stranded: string[] = [];
  for (const path of listModules(GitFiles.trusted(from))) {
    const [source, target] = [open(join(from, path)), open(join(to, path))];
    if (GitFiles.trusted(target.gitDirectory).stat('HEAD')) {
      const refs = ['HEAD', ...[...(await source.refs()).keys()].filter((ref) => /^refs\/(heads\/|stash$)/.test(ref))];
      const keptAs = (ref: string): string => `refs/sandbox/${name}/${ref.replace(/^refs\//, '')}`;
      const flags = ['-q', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules'];
      await target.run(['fetch', ...flags, source.gitDirectory, ...refs.map((ref) => `+${ref}:${keptAs(ref)}`)], {
        env: LOCAL_ONLY,
        locks: target.refLocks(refs.map(keptAs)),
      });
    } else if (await source.run(['rev-list', '-1', '--all', '--not', '--remotes', '--tags'])) {
      stranded.push(`unpushed commits in the submodule ${path.replace('modules/', '')}`);
    }
    stranded.push(...(await saveSubmoduleCommits(name, source.gitDirectory, target.gitDirectory)));
  }
  return stranded;
}
