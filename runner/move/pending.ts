import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { stateHome } from '../state/home.js';

/** Holds the plan of a move for as long as it is unfinished. */
export const moveFile = (): string => join(stateHome(), 'move.json');

export function isMovePending(): boolean {
  return existsSync(moveFile());
}
