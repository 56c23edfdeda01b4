// What a fresh worktree lacks before the project's tests can run: submodules, local settings and dependencies.
import { execFile } from 'node:child_process';
import { existsSync, lstatSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { promisify } from 'node:util';
import { messageOf, SandboxError } from '../../common/errors.js';
import { readText } from '../../common/files.js';
import type { Reporter } from '../../common/reporter.js';
import { printable } from '../../common/text.js';
import { GitFiles } from '../files/git-files.js';
import { fieldsOf, git, tryGit, type GitOptions } from '../host/run.js';
import { locateRepository } from '../host/locate.js';

/** Ignored files that a project needs and that no build makes. */
const USUAL =
  /(^|\/)(node_modules|\.?venv|vendor|bower_components|Pods|\.bundle|\.yarn(\/[^/]+)?|\.pnp\.[^/]+|\.env(\.[^/]+)?|\.envrc|\.dev\.vars|\.tool-versions|local\.properties|CLAUDE\.local\.md|AGENTS\.override\.md|\.claude\/settings\.local\.json|[^/]+\.egg-info)\/?$/;
const COPIES_AT_ONCE = 4;

async function wantedPaths(from: GitOptions, include: readonly string[]): Promise<string[]> {
  const list = ['ls-files', '-z', '--others', '--ignored', '--directory'];
  const ignored = fieldsOf(await git([...list, '--exclude-standard'], from));
  const patterns = [...include, ...(readText(join(from.cwd, '.worktreeinclude'))?.split(/\r?\n/) ?? [])]
    .map((line) => line.trim())
    .filter((line) => line && !line.startsWith('#'));
  const asked =
    patterns.length > 0
      ? fieldsOf(await git([...list, ...patterns.map((pattern) => `--exclude=${pattern}`)], from))
      : [];
  const covers = (directory: string, path: string): boolean => directory.endsWith('/') && path.startsWith(directory);
  const wanted = [
    ...ignored.filter((path) => USUAL.test(path)),
    ...asked.filter((path) => ignored.some((other) => other === path || covers(other, path))),
  ];
  return [...new Set(wanted)]
    .filter((path) => !wanted.some((other) => other !== path && covers(other, path)))
    .map((path) => path.replace(/\/$/, ''));
}

/** A clone of the blocks where the file system has them. Never a hard link: a write would reach the checkout's file. */
async function copy(source: string, target: string): Promise<void> {
  const flags = process.platform === 'darwin' ? ['-cRPp'] : ['-a', '--reflink=auto'];
  await promisify(execFile)('/bin/cp', [...flags, source, target]).catch((error) => {
    throw new SandboxError(printable(`could not copy ${source} into the worktree: ${messageOf(error)}`));
  });
}

/** A virtualenv names its own place, and that of editable packages, in its scripts and path files. */
function relocateVirtualenv(files: GitFiles, from: string, to: string): void {
  const below = (directory: string): string[] => files.list(directory).map(({ name }) => `${directory}/${name}`);
  const pathFiles = below('lib')
    .flatMap((python) => below(`${python}/site-packages`))
    .filter((name) => /\.(pth|egg-link)$|__editable__.*\.py$/.test(name));
  for (const name of [...below('bin'), ...pathFiles]) {
    const content = files.read(name);
    if (!content?.includes(from) || content.includes(0)) continue;
    const pieces = content.toString().split(from);
    const moved = pieces.reduce((text, piece) => text + (/^[\w.-]/.test(piece) ? from : to) + piece);
    files.write(name, moved, { mode: files.stat(name)?.mode });
  }
}

/** Checks out the submodules that the checkout has, from its own copies and with no network. */
async function cloneSubmodules(from: string, to: GitOptions, reporter: Reporter): Promise<void> {
  if (!existsSync(join(to.cwd, '.gitmodules'))) return;
  const listing = await tryGit(
    ['config', '-z', '--file', '.gitmodules', '--get-regexp', '^submodule\\..*\\.path$'],
    to,
  );
  for (const record of fieldsOf(listing.stdout.toString())) {
    const [, section, path = ''] = /^(.*)\.path\n(.*)$/s.exec(record) ?? [];
    const source = locateRepository(join(from, path));
    if (!source) continue;
    const config = { [`${section}.url`]: source.gitDirectory, [`${section}.active`]: 'true' };
    const { status, stderr } = await tryGit(['submodule', 'update', '--checkout', '--', path], {
      cwd: to.cwd,
      config,
      env: { GIT_ALLOW_PROTOCOL: 'file' },
    });
    if (status !== 0) {
      reporter.notice(printable(`the submodule ${path} is not checked out in the worktree: ${stderr.trim()}`));
      continue;
    }
    const clone = { cwd: join(to.cwd, path) };
    const origin = await tryGit(['config', 'remote.origin.url'], { cwd: join(from, path) });
    if (origin.status === 0)
      await git(['config', '--', 'remote.origin.url', origin.stdout.toString().trimEnd()], clone);
    await cloneSubmodules(join(from, path), clone, reporter);
  }
}

export async function populate(
  from: GitOptions,
  to: GitOptions,
  include: readonly string[],
  reporter: Reporter,
): Promise<void> {
  await cloneSubmodules(from.cwd, to, reporter);
  const tree = GitFiles.untrusted(to.cwd);
  const queue = await wantedPaths(from, include);
  const total = queue.length;
  let done = 0;
  const work = async (): Promise<void> => {
    for (let path = queue.shift(); path !== undefined; path = queue.shift()) {
      const [source, target] = [join(from.cwd, path), join(to.cwd, path)];
      // The branch may have a file there, or a symlink on the way to it.
      if (tree.enter(dirname(path), () => true, true) && !tree.stat(path)) {
        await copy(source, target);
        const isVirtualenv = lstatSync(target).isDirectory() && existsSync(join(target, 'pyvenv.cfg'));
        if (isVirtualenv) relocateVirtualenv(tree.at(relative(to.cwd, target)), from.cwd, to.cwd);
      }
      reporter.progress('copying dependencies', ++done, total);
    }
  };
  await Promise.all(Array.from({ length: COPIES_AT_ONCE }, work));
}
