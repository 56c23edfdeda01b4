// What a session's git needs on disk in order to be finished by whichever process comes next.
import { readdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as v from 'valibot';
import { ignoring } from '../../common/debug.js';
import { clearTemporaries, writeAtomic, writeCache } from '../../common/files.js';
import { ownerSchema } from '../../common/processes/owner.js';
import { removeTree } from '../../common/remove-tree.js';
import { readOrReport } from '../../common/stored.js';
import { printable } from '../../common/text.js';
import { stateDirectory } from '../../state/home.js';
import { sessionPath } from '../../state/sessions.js';
import { Mirror, MirrorContext } from '../mirror/mirror.js';

const Journal = v.object({
  version: v.literal(1),
  ...MirrorContext.entries,
  owner: ownerSchema,
  /** When the agent could first write, in ms. */
  since: v.number(),
  /** Holds the private directories and the scratch ones. */
  directory: v.string(),
  /** A parent comes before its submodules. */
  mirrors: v.array(Mirror),
  /** The session was rolled back before its import could finish. What is left is then parked. */
  rolledBack: v.optional(v.boolean()),
});
export type Journal = v.InferOutput<typeof Journal>;

/** As the start time of a journal's owner, it leaves the import to the next command though the process lives on. */
export const GIVEN_UP = 'given up';

export const journalPath = (session: string): string => join(stateDirectory('imports'), `${session}.json`);

export function saveJournal(journal: Journal, { flush = true } = {}): void {
  (flush ? writeAtomic : writeCache)(journalPath(journal.session), JSON.stringify(journal));
}

export function readJournal(session: string): Journal | undefined {
  const advice = `Git work that the session had not imported is in ${printable(sessionPath(session, 'git'))}. Remove the file once you no longer need that.`;
  return readOrReport(journalPath(session), Journal, advice);
}

/** The ids of the sessions whose import is not finished: those that run, and those that crashed. Damaged ones too. */
export function listImporting(): string[] {
  return readdirSync(stateDirectory('imports')).flatMap((name) =>
    name.endsWith('.json') ? basename(name, '.json') : [],
  );
}

export function listJournals(): Journal[] {
  clearTemporaries(stateDirectory('imports'));
  return listImporting().flatMap((session) => readJournal(session) ?? []);
}

export function closeJournal({ session }: Journal): void {
  rmSync(journalPath(session), { force: true });
}

export async function removeDirectories({ directory }: Journal): Promise<void> {
  await removeTree(directory, { isSmall: true }).catch(ignoring('what is left goes when the session expires'));
}
