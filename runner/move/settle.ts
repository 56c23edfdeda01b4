// The quick check that every verb makes. What it takes to follow a move is loaded only when there may be one.
import { realpathSync } from 'node:fs';
import { ignoring } from '../common/debug.js';
import { hasCode } from '../common/errors.js';
import { isWithin, unlessMissing } from '../common/files.js';
import { builtInEngine, engineHas } from '../engine/table.js';
import { findProject } from '../state/find-project.js';
import { stateHome } from '../state/home.js';
import { canIdentify, directoryIdentity, recordedIdentity } from '../state/place.js';
import { checkoutOf, listSessions } from '../state/sessions.js';
import type { Occasion } from './find-origin.js';
import { isMovePending } from './pending.js';

/** Call before any use of a project's state. Where nothing has moved, it reads one small file. */
export async function settleProject(project: string, occasion: Occasion = {}): Promise<void> {
  if (isMovePending()) await (await import('./find-origin.js')).finishPendingMove();
  if (engineHas(builtInEngine(), 'fixedProject')) return;
  if (!canIdentify(project) || recordedIdentity(project) === directoryIdentity(project)) return;
  const state = unlessMissing(() => realpathSync(stateHome()));
  // A project within our state directory is one of our worktrees, whose state moves with its checkout's.
  if (state !== undefined && !isWithin(project, state))
    await (await import('./find-origin.js')).settle(project, occasion);
}

/** For a verb: the project that it is run in, and those of the session that it names. */
export async function settleForVerb(verb: string, reference: unknown): Promise<void> {
  const named =
    typeof reference === 'string' ? listSessions().filter(({ id, name }) => [id, name].includes(reference)) : [];
  const paths = named.flatMap((session) => unlessMissing(() => realpathSync(checkoutOf(session))) ?? []);
  // The current directory may have been removed.
  const here = unlessMissing(() => findProject(process.cwd())) ?? '/';
  for (const project of new Set([here, ...paths])) {
    await settleProject(project, { isDeclaring: verb === 'moved' }).catch((error: unknown) => {
      if (!hasCode(error, 'ENOSPC', 'EDQUOT', 'EROFS') || isMovePending()) throw error;
      ignoring('nothing was changed, and the verb may be one that frees space')(error);
    });
  }
}
