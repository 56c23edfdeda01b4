// Which files on the host a session could have written, and so must never be run there.
import { existsSync, realpathSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { ignoring } from '../../common/debug.js';
import { stateHome } from '../../state/home.js';
import { projectKey } from '../../state/projects.js';

/** `npx` and an active virtualenv put these on PATH, also in a project that only a hook guards. */
const PROJECT_BIN = /\/(node_modules\/\.bin|\.?venv\/bin)\/?$/;

function real(path: string): string {
  try {
    return existsSync(path) ? realpathSync.native(path) : path;
  } catch (error) {
    return ignoring('a path that cannot be followed is judged as written')(error) ?? path;
  }
}

function hasHadSession(directory: string): boolean {
  return existsSync(join(stateHome(), 'projects', projectKey(directory), 'snapshots'));
}

/** Our state holds the worktrees and the homes of sessions. `trees` are writable whether or not one has run there. */
export function sessionCouldWrite(path: string, trees: readonly string[] = []): boolean {
  const roots = [real(stateHome()), ...trees];
  // A link counts by where it lies, and by where it leads.
  for (const start of new Set([path, real(path)])) {
    for (let step = start; step !== dirname(step); step = dirname(step)) {
      if (roots.includes(step) || hasHadSession(step)) return true;
    }
  }
  return false;
}

/** The directories of a PATH in which no session could have left a program. */
export function trustedDirectories(path: string, trees: readonly string[] = []): string[] {
  return path
    .split(delimiter)
    .filter((bin) => isAbsolute(bin) && !PROJECT_BIN.test(bin) && !sessionCouldWrite(bin, trees));
}
