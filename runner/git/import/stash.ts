// The stash is the reflog of one ref, so it is merged entry by entry.
import { GitFiles } from '../files/git-files.js';
import { git, tryGit } from '../host/run.js';
import { inRepository, type Repository } from '../host/locate.js';
import { stashRef, type Mirror } from '../mirror/mirror.js';
import { formatReflog, parseReflog, type LogEntry } from '../files/reflog.js';
import { readPackedRefs, parseRef, swapRef, usesReftable } from '../files/refs.js';

export function readStash(files: GitFiles, ref = 'refs/stash'): LogEntry[] {
  return parseReflog(files.text(`logs/${ref}`));
}

export async function readHostStash(mirror: Repository): Promise<LogEntry[]> {
  if (!usesReftable(mirror)) return readStash(GitFiles.trusted(mirror.commonDirectory), stashRef(mirror));
  const format = '--format=0 %H %gn <%ge> %ct +0000%x09%gs';
  const { stdout } = await tryGit(['log', '--walk-reflogs', format, stashRef(mirror), '--'], inRepository(mirror));
  return parseReflog(stdout.toString()).reverse();
}

const idsOf = (entries: readonly LogEntry[]): string[] => entries.map(({ id }) => id);

/** Replaces the stash inside, unless it is no longer `was`. */
export function writeStash(files: GitFiles, was: readonly LogEntry[], entries: readonly LogEntry[]): boolean {
  const isUnchanged = (): boolean =>
    !files.stat('refs/stash.lock') && String(idsOf(readStash(files))) === String(idsOf(was));
  const packed = readPackedRefs(files);
  const top = parseRef(files.read('refs/stash')) ?? packed.get('refs/stash');
  return (
    files.swap('logs/refs/stash', entries.length > 0 ? formatReflog(entries) : undefined, isUnchanged) &&
    swapRef(files, 'refs/stash', top, entries.at(-1)?.id, packed)
  );
}

/** Adds to the host's stash what is new inside. */
export async function pushStash(
  mirror: Repository & Pick<Mirror, 'stash'>,
  entries: readonly LogEntry[],
): Promise<void> {
  const onHost = idsOf(await readHostStash(mirror));
  for (const { id, name, email, date, message } of entries) {
    const env = { GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email, GIT_COMMITTER_DATE: `@${date}` };
    const args = ['update-ref', '--create-reflog', '-m', message || 'stash', stashRef(mirror), id];
    if (!onHost.includes(id)) await git(args, inRepository(mirror, { env }));
    mirror.stash.push(id);
  }
}

/** Drops from the host's stash what was popped or dropped inside. */
export async function dropStash(mirror: Mirror, inside: readonly LogEntry[]): Promise<void> {
  const ref = stashRef(mirror);
  for (const id of mirror.stash.filter((known) => !idsOf(inside).includes(known))) {
    const onHost = idsOf(await readHostStash(mirror)).reverse();
    const drop = ['reflog', 'delete', '--updateref', '--rewrite', `${ref}@{${onHost.indexOf(id)}}`];
    if (onHost.includes(id))
      await git(onHost.length === 1 ? ['update-ref', '-d', ref, id] : drop, inRepository(mirror));
    mirror.stash = mirror.stash.filter((known) => known !== id);
  }
}

/** Shows inside what the host has stashed or dropped. */
export async function pullStash(mirror: Mirror, files: GitFiles, inside: readonly LogEntry[]): Promise<boolean> {
  const onHost = await readHostStash(mirror);
  const dropped = mirror.stash.filter((id) => !idsOf(onHost).includes(id));
  const added = onHost.filter(({ id }) => !mirror.stash.includes(id));
  if (dropped.length + added.length === 0) return true;
  if (!writeStash(files, inside, [...inside.filter(({ id }) => !dropped.includes(id)), ...added])) return false;
  mirror.stash = idsOf(onHost);
  return true;
}
