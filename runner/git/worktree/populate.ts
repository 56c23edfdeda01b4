// What a fresh worktree lacks before the project's tests can run: local settings and dependencies.
import { execFile } from 'node:child_process';
import { existsSync, lstatSync, type Stats } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { promisify } from 'node:util';
import { messageOf, SandboxError } from '../../common/errors.js';
import { readText } from '../../common/files.js';
import { pathKinds } from '../../common/path-kinds.js';
import type { Reporter } from '../../common/reporter.js';
import { printable } from '../../common/text.js';
import { GitFiles } from '../files/git-files.js';
import type { HostRepository } from '../host/repository.js';
import { fieldsOf } from '../host/run.js';

const COPIES_AT_ONCE = 4;
/** An empty file in the worktree's git directory. */
const POPULATED = 'sandbox-populated';

async function wantedPaths(from: HostRepository, include: readonly string[]): Promise<string[]> {
  const list = ['ls-files', '-z', '--others', '--ignored', '--directory'];
  const ignored = fieldsOf(await from.run([...list, '--exclude-standard']));
  const patterns = [...include, ...(readText(join(from.tree!, '.worktreeinclude'))?.split(/\r?\n/) ?? [])]
    .map((line) => line.trim())
    .filter((line) => line && !line.startsWith('#'));
  const asked =
    patterns.length > 0
      ? fieldsOf(await from.run([...list, ...patterns.map((pattern) => `--exclude=${pattern}`)]))
      : [];
  const covers = (directory: string, path: string): boolean => directory.endsWith('/') && path.startsWith(directory);
  const wanted = [
    ...ignored.filter((path) => pathKinds().isNeededInWorktree(path)),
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
export function relocateVirtualenv(files: GitFiles, from: string, to: string): void {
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

interface Population {
  from: HostRepository;
  to: HostRepository;
  /** Where the files of `to` will be in the end. */
  destination: string;
  include: readonly string[];
  reporter: Reporter;
}

/** Whether a file was written while the worktree was being made, and so is only a copy. An older one was moved in. */
export function isFromPopulating({ files }: HostRepository): (stats: Stats) => boolean {
  const [began = 0, ended = 0] = ['commondir', POPULATED].map((name) => files.stat(name)?.mtimeMs);
  return ({ ctimeMs }) => ctimeMs >= began && ctimeMs <= ended;
}

export async function populate({ from, to, destination, include, reporter }: Population): Promise<void> {
  const tree = GitFiles.untrusted(to.tree!);
  const queue = await wantedPaths(from, include);
  const total = queue.length;
  let done = 0;
  const work = async (): Promise<void> => {
    for (let path = queue.shift(); path !== undefined; path = queue.shift()) {
      const [source, target] = [join(from.tree!, path), join(to.tree!, path)];
      // The branch may have a file there, or a symlink on the way to it.
      if (tree.enter(dirname(path), () => true, true) && !tree.stat(path)) {
        await copy(source, target);
        const isVirtualenv = lstatSync(target).isDirectory() && existsSync(join(target, 'pyvenv.cfg'));
        if (isVirtualenv) relocateVirtualenv(tree.at(relative(to.tree!, target)), from.tree!, destination);
      }
      reporter.progress('copying dependencies', ++done, total);
    }
  };
  // No copy may still be running when a failure is cleared up.
  const outcomes = await Promise.allSettled(Array.from({ length: COPIES_AT_ONCE }, work));
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  to.files.write(POPULATED, '');
}
