// The ended sessions whose commits and the user's have yet to be reconciled, so that `sandbox ls` can remind them.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { readText, unlessMissing, writeAtomic } from '../../common/files.js';
import { printable } from '../../common/text.js';
import { stateDirectory, stateHome } from '../../state/home.js';

const pathOf = (session: string): string => join(stateHome(), 'apart', session);

export function markApart(session: string, advice: string): void {
  stateDirectory('apart');
  writeAtomic(pathOf(session), advice);
}

export function clearApart(session: string): void {
  rmSync(pathOf(session), { force: true });
}

/** What to tell the user, by the session's id. */
export function listApart(): Map<string, string> {
  const sessions = unlessMissing(() => readdirSync(pathOf(''))) ?? [];
  return new Map(sessions.map((session) => [session, printable(readText(pathOf(session)) ?? '')]));
}
