// A real repository's stash, which is the reflog of one ref.
import { join } from 'node:path';
import { GitFiles } from '../files/git-files.js';
import { parseReflog, type LogEntry } from '../files/reflog.js';
import { parseRef, readPackedRefs } from '../files/refs.js';
import type { HostRepository } from './repository.js';

const logOf = ({ stashRef }: HostRepository): string => `logs/${stashRef}`;

/** Git adds to the reflog before it moves the ref, so one that is killed in between leaves an entry that is not real. */
function readLog(host: HostRepository): { entries: LogEntry[]; isCutShort: boolean } {
  const files = GitFiles.trusted(host.commonDirectory);
  const entries = parseReflog(files.text(logOf(host)));
  if (entries.length === 0) return { entries, isCutShort: false };
  const top = parseRef(files.read(host.stashRef)) ?? readPackedRefs(files).get(host.stashRef);
  const isCutShort = top !== entries.at(-1)?.id && top === entries.at(-2)?.id;
  return { entries: isCutShort ? entries.slice(0, -1) : entries, isCutShort };
}

/** Oldest first. */
export async function readHostStash(host: HostRepository): Promise<LogEntry[]> {
  if (!host.usesReftable) return readLog(host).entries;
  if (!(await host.resolve(host.stashRef))) return [];
  const format = '--format=0 %H %gn <%ge> %ct +0000%x09%gs';
  return parseReflog(await host.run(['log', '--walk-reflogs', format, host.stashRef, '--'])).reverse();
}

async function removeUnrealEntry(host: HostRepository): Promise<void> {
  await host.clearAbandoned();
  const files = GitFiles.trusted(host.commonDirectory);
  // With the lock taken, the user's own git is still at work.
  if (!readLog(host).isCutShort || files.stat(`${host.stashRef}.lock`)) return;
  files.write(logOf(host), files.text(logOf(host))!.replace(/[^\n]*\n$/, ''), { flush: true });
}

export async function pushHostStash(host: HostRepository, { id, name, email, date, message }: LogEntry): Promise<void> {
  await removeUnrealEntry(host);
  const env = { GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email, GIT_COMMITTER_DATE: `@${date}` };
  await host.moveRefs([{ name: host.stashRef, to: id, force: true }], {
    reason: message || 'stash',
    logged: true,
    env,
  });
}

export async function dropHostStash(host: HostRepository, id: string): Promise<void> {
  await removeUnrealEntry(host);
  const name = host.stashRef;
  const newestFirst = (await readHostStash(host)).map((entry) => entry.id).reverse();
  if (!newestFirst.includes(id)) return;
  if (newestFirst.length === 1) return host.moveRefs([{ name, from: id }], { reason: 'stash dropped' });
  const locks = [...host.refLocks([name]), join(host.commonDirectory, `${logOf(host)}.lock`)];
  await host.run(['reflog', 'delete', '--updateref', '--rewrite', `${name}@{${newestFirst.indexOf(id)}}`], { locks });
}
