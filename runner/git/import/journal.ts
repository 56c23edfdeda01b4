// What a session's git needs on disk in order to be finished by whichever process comes next.
import { spawnSync } from 'node:child_process';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { SandboxError } from '../../common/errors.js';
import { readJson, writeAtomic } from '../../common/files.js';
import type { Owner } from '../../common/owner.js';
import { stateDirectory } from '../../state/home.js';
import type { Mirror, MirrorContext } from '../mirror/mirror.js';

export interface Journal extends MirrorContext {
  version: 1;
  owner: Owner;
  /** When the agent could first write, in ms. */
  since: number;
  /** Holds the private directories and the scratch ones. */
  directory: string;
  /** A parent comes before its submodules. */
  mirrors: Mirror[];
  /** The session was rolled back before its import could finish. What is left is then parked. */
  rolledBack?: boolean;
}

const pathOf = (session: string): string => join(stateDirectory('imports'), `${session}.json`);

export function saveJournal(journal: Journal): void {
  writeAtomic(pathOf(journal.session), JSON.stringify(journal));
}

export function readJournal(session: string): Journal | undefined {
  const journal = readJson<Journal>(pathOf(session));
  if (journal && journal.version !== 1)
    throw new SandboxError(`${pathOf(session)} is from a later release. Upgrade sandbox.`);
  return journal;
}

/** The sessions whose import is not finished: those that run, and those that crashed. */
export function listJournals(): Journal[] {
  return readdirSync(stateDirectory('imports')).flatMap(
    (name) => (name.endsWith('.json') && readJournal(name.slice(0, -5))) || [],
  );
}

export function closeJournal({ session }: Journal): void {
  rmSync(pathOf(session), { force: true });
}

export function removeDirectories({ directory }: Journal): void {
  try {
    rmSync(directory, { recursive: true, force: true });
  } catch {
    // An agent can nest more directories than Node can remove. One that it made read-only goes when the session expires.
    spawnSync('/bin/rm', ['-rf', directory], { stdio: 'ignore' });
  }
}
