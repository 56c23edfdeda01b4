// The end of a session's git, once no process of the agent is left: by the session itself, or after a crash.
import { join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { onFullDisk } from '../../common/disk.js';
import { messageOf } from '../../common/errors.js';
import { isWithin } from '../../common/files.js';
import type { Reporter } from '../../common/reporter.js';
import { printable } from '../../common/text.js';
import { HostRepository } from '../host/repository.js';
import { adoptModules, adoptWorktrees } from '../mirror/adopt.js';
import { boundsOf, disarmDirectory, disarmPointer, reportDisarmed } from '../planted/disarm.js';
import { findRepositories, type Found } from '../planted/find-repositories.js';
import { closeJournal, removeDirectories, saveJournal, type Journal } from './journal.js';
import { keepSettings } from '../mirror/kept-settings.js';
import { hostCheckout, identityOf, insideFiles, type Mirror } from '../mirror/mirror.js';
import { clearQuarantine } from './objects.js';
import { isIntact, syncMirror } from './sync.js';

const BUSY_TRIES = 20;
const BUSY_WAIT_MS = 100;
const NO_ROOM = /no space left|out of diskspace|quota exceeded/i;

/** Follows the real git directories that the agent has moved along with a parent directory, and finds all others. */
function survey(journal: Journal): Found {
  return findRepositories(journal.project, journal.since, (directory) => {
    const identity = identityOf(directory);
    const from = journal.mirrors.find((mirror) => mirror.identity === identity)?.gitDirectory;
    if (from === undefined) return false;
    for (const mirror of journal.mirrors) {
      for (const key of ['gitDirectory', 'commonDirectory'] as const) {
        if (isWithin(mirror[key], from)) mirror[key] = join(directory, relative(from, mirror[key]));
      }
    }
    return true;
  });
}

async function finishMirror(
  mirror: Mirror,
  journal: Journal,
  reporter: Reporter,
): Promise<{ failures: string[]; busy: boolean }> {
  if (identityOf(mirror.gitDirectory) !== mirror.identity) {
    return { failures: [printable(`the repository ${mirror.gitDirectory} is no longer there`)], busy: false };
  }
  await clearQuarantine(mirror);
  for (const checkout of mirror.checkouts) await hostCheckout(mirror, checkout).clearAbandoned();
  const intact = isIntact(mirror, insideFiles(mirror, journal));
  journal.mirrors.push(...(await adoptModules(mirror, journal.mirrors, journal)));
  if (intact) await adoptWorktrees(mirror, journal);
  let outcome = await syncMirror(mirror, journal, reporter, 'last');
  for (let tries = 1; outcome.busy && tries < BUSY_TRIES; tries++) {
    await sleep(BUSY_WAIT_MS);
    outcome = await syncMirror(mirror, journal, reporter, 'last');
  }
  if (intact) await keepSettings(mirror, journal, reporter);
  new HostRepository(mirror).returnToOwner();
  return outcome;
}

/**
 * Disarms what the agent left in the tree, imports the rest of its work, and removes the private directories.
 * False when a lock or a full disk leaves some of the work to the next command.
 */
export async function finishImport(journal: Journal, reporter: Reporter): Promise<boolean> {
  const { project, mirrors } = journal;
  const { directories, pointers, moved, relock } = survey(journal);
  const bounds = boundsOf(journal);
  for (const directory of directories) moved.push(...(await disarmDirectory(directory, bounds)));

  const failures = new Set<string>();
  let busy = false;
  // Adoption adds to the list as it goes.
  for (const mirror of mirrors) {
    const outcome = await finishMirror(mirror, journal, reporter).catch((error) => ({
      failures: [printable(messageOf(error))],
      busy: false,
    }));
    for (const failure of outcome.failures) failures.add(failure);
    busy ||= outcome.busy;
  }
  // Only now do the gitfiles of new submodules and worktrees lead somewhere.
  reportDisarmed([...moved, ...pointers.flatMap((pointer) => disarmPointer(pointer, bounds))], project, reporter);
  relock();

  const reasons = [...failures].slice(0, 3).join('; ');
  // Git does not always say why a write failed.
  const disks = [journal.directory, ...mirrors.map(({ commonDirectory }) => commonDirectory)];
  if (busy || (failures.size > 0 && (NO_ROOM.test(reasons) || onFullDisk(disks).length > 0))) {
    // The agent is gone and its repositories are disarmed. Those made from now on are the user's.
    saveJournal({ ...journal, since: Number.MAX_SAFE_INTEGER, owner: { ...journal.owner, started: 'given up' } });
    reporter.notice(
      `the session's git work is not all imported yet: ${reasons}. The next sandbox command tries again.`,
    );
    return false;
  }
  closeJournal(journal);
  if (failures.size === 0) removeDirectories(journal);
  else
    reporter.notice(
      `some git work was not imported: ${reasons}. It is kept in ${printable(journal.directory)}; run no git there outside a sandbox.`,
    );
  return true;
}
