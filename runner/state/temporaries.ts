import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { clearTemporaries, unlessMissing } from '../common/files.js';
import { stateDirectory } from './home.js';

/** Sessions write below these, so what looks like our temporary file may be theirs. The snapshot store clears its own. */
const NOT_OURS =
  /^(worktrees|volumes|instructions|projects\/[^/]+\/(home|snapshots)|sessions\/[^/]+\/[^/]+|engine\/koffi.*)$/;

/** Removes the temporary files that killed writers left in our state. */
export function clearStateTemporaries(directory = ''): void {
  const path = join(stateDirectory(), directory);
  clearTemporaries(path);
  for (const entry of unlessMissing(() => readdirSync(path, { withFileTypes: true })) ?? []) {
    const below = join(directory, entry.name);
    if (entry.isDirectory() && !NOT_OURS.test(below)) clearStateTemporaries(below);
  }
}
