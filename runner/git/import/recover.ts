import { existsSync } from 'node:fs';
import { messageOf } from '../../common/errors.js';
import { withLock } from '../../common/processes/lock.js';
import { isAlive } from '../../common/processes/owner.js';
import type { Reporter } from '../../common/reporter.js';
import { printable } from '../../common/text.js';
import { stateDirectory } from '../../state/home.js';
import { hasLeft } from '../../state/place.js';
import { isThere } from '../mirror/mirror.js';
import { clearApart } from './apart.js';
import { GIVEN_UP, listJournals, readJournal, removeDirectories, saveJournal, type Journal } from './journal.js';

/** The project has been moved or removed, and the user has been told that its import waits. */
function waitsForProject({ owner, mirrors, project }: Journal): boolean {
  // Another directory has taken its path, and must not be touched.
  if (existsSync(project) && hasLeft(project)) return true;
  return owner.started === GIVEN_UP && mirrors.some((mirror) => mirror.tree === project && !isThere(mirror));
}

/** Finishes the import of every session that was killed. With none, it costs one directory listing. */
export async function recoverImports(reporter: Reporter): Promise<void> {
  for (const { session } of listJournals().filter((journal) => !isAlive(journal.owner) && !waitsForProject(journal))) {
    const { finishImport } = await import('./finish.js');
    await withLock(stateDirectory('locks', 'imports'), async () => {
      const journal = readJournal(session);
      if (!journal) return;
      if (journal.mirrors.length > 0)
        reporter.notice(printable(`importing the git work that session ${session} left in ${journal.project}`));
      if (!(await finishImport(journal, reporter))) await removeDirectories(journal);
    }).catch((error) =>
      // One session's trouble must not stop every command, least of all those that free a full disk.
      reporter.notice(printable(`the git work of session ${session} still waits: ${messageOf(error)}`)),
    );
  }
}

/** For a rollback: what an ended session has yet to import must no longer move a branch. */
export function parkLateImport(session: string): Promise<void> {
  return withLock(stateDirectory('locks', 'imports'), () => {
    clearApart(session);
    const journal = readJournal(session);
    if (journal && !isAlive(journal.owner)) saveJournal({ ...journal, rolledBack: true });
  });
}
