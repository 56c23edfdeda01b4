// A move is planned whole and stored before its first step. Each step can be repeated, so the next command finishes it.
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { flushToDisk, writeAtomic } from '../common/files.js';
import { readOrRefuse } from '../common/stored.js';
import { stateHome } from '../state/home.js';
import { moveFile } from './pending.js';
import { moveSchema, planMove } from './plan.js';
import { relinkWorktree } from './relink.js';
import { relocateVirtualenvs } from './virtualenvs.js';

/** Only under the lock for moves. */
export function finishMove(): void {
  const advice =
    "A moved project's state may be half under its old path. Delete the file, then run `sandbox moved OLD-PATH` in the project.";
  const move = readOrRefuse(moveFile(), moveSchema, advice);
  if (!move) return;
  for (const [from, to] of move.renames) {
    if (!existsSync(from) || existsSync(to)) continue;
    mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
    renameSync(from, to);
    flushToDisk(dirname(to));
  }
  for (const [path, text] of move.writes) if (existsSync(dirname(path))) writeAtomic(path, text);
  for (const worktree of move.worktrees) relinkWorktree(worktree, move.project);
  for (const [from, to] of move.renames) if (move.worktrees.includes(to)) relocateVirtualenvs(from, to);
  rmSync(moveFile());
  // Were the plan to come back after a power cut, it would write old records over new ones.
  flushToDisk(stateHome());
}

/**
 * Only under the lock for moves, with no live session at either path. `isFound` says that the project is at `to`.
 * With `from` equal to `to`, the state stays where it is and passes to the directory that is there now.
 */
export function moveState(from: string, to: string, { isFound }: { isFound: boolean }): void {
  finishMove();
  writeAtomic(moveFile(), JSON.stringify(planMove(from, to, isFound)));
  finishMove();
}
