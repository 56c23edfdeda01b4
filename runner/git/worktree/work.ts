// A worktree's work as one commit, and what joining it to the checkout would give. No file is touched here.
import { copyFileSync, mkdtempSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { stateDirectory } from '../../state/home.js';
import { MaskMemory } from '../../state/masked.js';
import { GitFiles } from '../files/git-files.js';
import { OUR_IDENTITY } from '../host/repository.js';
import { fieldsOf, git, gitFailure, tryGit } from '../host/run.js';
import { listModules } from '../host/locate.js';
import { headOf, inCheckout, repositoryOf, uncommittedPaths, type Worktree } from './worktrees.js';

export interface Work {
  head: string;
  /** The files as they are now, committed or not. */
  tree: string;
  /** `head`, or a commit of `tree` on top of it. */
  commit: string;
  uncommitted: string[];
  /** Untracked repositories, which no commit can hold. */
  repositories: string[];
  /** Masked files that git no longer ignores, which no commit of ours may hold. */
  secrets: string[];
}

export function commitTree(
  checkout: string,
  tree: string,
  parents: readonly string[],
  message: string,
  env: Record<string, string> = {},
  flags: string[] = [],
): Promise<string> {
  return git(
    ['commit-tree', ...flags, ...parents.flatMap((parent) => ['-p', parent]), tree],
    inCheckout(checkout, { env, input: `${message}\n` }),
  );
}

export async function readWork({ path, name }: Worktree): Promise<Work> {
  // As latin1, a name that is not UTF-8 goes back to git unchanged.
  const [head, changed] = await Promise.all([headOf(path), uncommittedPaths(path, { encoding: 'latin1' })]);
  const asText = (file: string): string => Buffer.from(file, 'latin1').toString();
  // An agent can stop git ignoring a masked file. Committed, its real content would be in reach of the next session.
  const masked = new MaskMemory(path);
  const secrets = changed.filter((file) => masked.has(asText(file)));
  const files = changed.filter((file) => !file.endsWith('/') && !secrets.includes(file));
  const work = {
    secrets: secrets.map(asText),
    head,
    uncommitted: [...new Set(files)].map(asText),
    repositories: changed.filter((file) => file.endsWith('/')).map(asText),
  };
  if (files.length === 0)
    return { ...work, commit: head, tree: await git(['rev-parse', 'HEAD^{tree}'], inCheckout(path)) };

  const scratch = mkdtempSync(join(stateDirectory('tmp'), 'index-'));
  const [index, env] = [join(repositoryOf(path).gitDirectory, 'index'), { GIT_INDEX_FILE: join(scratch, 'index') }];
  try {
    const { mtime } = statSync(index);
    copyFileSync(index, env.GIT_INDEX_FILE);
    utimesSync(env.GIT_INDEX_FILE, mtime, mtime);
    // Unlike `git add`, this starts no git in a submodule.
    const input = Buffer.from(files.map((file) => `${file}\0`).join(''), 'latin1');
    await git(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], inCheckout(path, { env, input }));
    const tree = await git(['write-tree'], inCheckout(path, { env }));
    return { ...work, tree, commit: await commitTree(path, tree, [head], `Uncommitted work in ${name}`, OUR_IDENTITY) };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** A squash leaves no trace in history, so this ref records it: a commit whose parents are the squash and its source. */
export const squashRef = ({ name }: Worktree): string => `refs/sandbox/squashed/${name}`;

/** The checkout's HEAD, as a commit whose history also has what was squashed into it before. */
export async function withSquashed(worktree: Worktree, head: string): Promise<string> {
  const { checkout } = worktree;
  const { status, stdout } = await tryGit(['rev-parse', '-q', '--verify', squashRef(worktree)], inCheckout(checkout));
  const record = stdout.toString().trimEnd();
  if (status !== 0 || !(await repositoryOf(checkout).isAncestor(`${record}^`, head))) return head;
  return commitTree(checkout, `${head}^{tree}`, [head, record], 'Squashed before', OUR_IDENTITY);
}

export async function mergeTrees(
  checkout: string,
  ours: string,
  theirs: string,
): Promise<{ tree: string; conflicts: string[] }> {
  const args = ['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', ours, theirs];
  const { status, stdout, stderr } = await tryGit(args, inCheckout(checkout));
  const [tree, ...conflicts] = fieldsOf(stdout.toString());
  if (tree === undefined || (status !== 0 && status !== 1)) throw gitFailure(args, checkout, stderr);
  // Some conflicts, such as a directory that was renamed two ways, name no file.
  return { tree, conflicts: status === 1 && conflicts.length === 0 ? ['a renamed directory'] : conflicts };
}

/**
 * A worktree has its own clone of each submodule, which goes with it. This copies their commits to the checkout's.
 * Returns the submodules that have unpushed commits and no clone there to take them.
 */
export async function saveSubmoduleCommits(name: string, from: string, to: string): Promise<string[]> {
  const stranded: string[] = [];
  for (const path of listModules(GitFiles.trusted(from))) {
    const [source, target] = [join(from, path), join(to, path)];
    if (GitFiles.trusted(target).stat('HEAD')) {
      const refspecs = [`+HEAD:refs/sandbox/${name}/HEAD`, `+refs/heads/*:refs/sandbox/${name}/heads/*`];
      const fetch = [
        'fetch',
        '-q',
        '--no-tags',
        '--no-write-fetch-head',
        '--no-recurse-submodules',
        source,
        ...refspecs,
      ];
      await git(fetch, {
        cwd: target,
        gitDirectory: target,
        env: { GIT_WORK_TREE: target, GIT_ALLOW_PROTOCOL: 'file' },
      });
    } else if (
      await git(['rev-list', '-1', '--all', '--not', '--remotes', '--tags'], {
        cwd: source,
        gitDirectory: source,
        env: { GIT_WORK_TREE: source },
      })
    ) {
      stranded.push(path.replace('modules/', ''));
    }
    stranded.push(...(await saveSubmoduleCommits(name, source, target)));
  }
  return stranded;
}
