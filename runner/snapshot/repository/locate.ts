import { existsSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { isWithin } from '../../common/files.js';
import { isLinked, locateRepository, type Repository } from '../../git/host/locate.js';
import { symbolicTarget } from '../../git/files/refs.js';
import { HostRepository } from '../../git/host/repository.js';

/** A repository whose own files lie outside the walk. As it is stored, its paths are relative to the project. */
export interface Tracked extends Repository {
  path: string;
  /** A linked worktree shares its refs with others, so only its own branch is ours to save. */
  ownBranch?: string;
}

function describe(project: string, path: string, { gitDirectory, commonDirectory }: Repository): Tracked {
  return { path, gitDirectory: relative(project, gitDirectory), commonDirectory: relative(project, commonDirectory) };
}

/** Those that still exist, with absolute directories. */
export function resolveAll(project: string, stored: readonly Tracked[]): Tracked[] {
  return stored
    .map((one) => ({
      ...one,
      gitDirectory: resolve(project, one.gitDirectory),
      commonDirectory: resolve(project, one.commonDirectory),
    }))
    .filter(({ gitDirectory }) => existsSync(join(gitDirectory, 'HEAD')));
}

export async function locateTop(project: string): Promise<Tracked | undefined> {
  const found = locateRepository(project);
  if (found === undefined) return undefined;
  const ownBranch = isLinked(found) ? symbolicTarget(await new HostRepository(found).head()) : undefined;
  return { ...describe(project, '', found), ownBranch };
}

/** Those nested checkouts whose repository is kept in the top one's. A `.git` file that leads elsewhere is not followed. */
export function locateSubmodules(project: string, top: Tracked, nested: readonly string[]): Tracked[] {
  const modules = resolve(project, top.gitDirectory, 'modules');
  return nested.flatMap((path) => {
    const found = locateRepository(join(project, path));
    return found && !isLinked(found) && isWithin(found.gitDirectory, modules) ? [describe(project, path, found)] : [];
  });
}
