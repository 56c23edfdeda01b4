// Recognises a project's directory where no identity is on record: in state of release 1, or state that was copied.
import { basename, join } from 'node:path';
import { readText, statOf } from '../common/files.js';
import { locateRepository } from '../git/host/locate.js';
import { firstPath } from '../state/place.js';
import type { SessionRecord } from '../state/sessions.js';
import { lastSeen, type Entry } from './last-walk.js';

/** A file system's clock can be a little ahead of a process's. */
const CLOCK_SLACK_MS = 20;
/** Two readings of one change time can be rounded differently. */
const ROUNDING_MS = 0.001;

function isOlderThan(path: string, { startedAt }: SessionRecord): boolean {
  return (statOf(path)?.birthtimeMs ?? Infinity) <= Date.parse(startedAt) + CLOCK_SLACK_MS;
}

function hasWorktreeOf(directory: string, session: SessionRecord): boolean {
  const common = session.worktree && locateRepository(directory)?.commonDirectory;
  if (!common) return false;
  const registration = join(common, 'worktrees', basename(session.project));
  const gitfile = join(firstPath(session.project), '.git');
  return isOlderThan(registration, session) && readText(join(registration, 'gitdir'))?.trimEnd() === gitfile;
}

/**
 * Whether `directory` is the very one that these sessions, newest first, ran in at `origin`.
 * It must be older than they are, which no copy is, and still have their worktree or their inodes.
 */
export async function isSurelyProjectOf(
  directory: string,
  origin: string,
  sessions: SessionRecord[],
): Promise<boolean> {
  if (!isOlderThan(directory, sessions[0]!)) return false;
  if (sessions.some((session) => hasWorktreeOf(directory, session))) return true;
  const { inode, entries } = await lastSeen(origin, directory);
  if (inode === statOf(directory)?.ino) return true;
  const same = entries.filter((entry) => entry.now?.ino === entry.inode);
  // A file that was moved or linked in from the real project has a new change time.
  const isUntouched = ({ now, ctimeMs }: Entry): boolean =>
    now?.nlink === 1 && Math.abs(now.ctimeMs - ctimeMs) < ROUNDING_MS;
  if (same.some(isUntouched)) return true;
  // With the directory's own inode unknown, every entry must match.
  return Number.isNaN(inode) && same.length > 0 && same.length === entries.length;
}

/** The directory at the sessions' own path has the benefit of the doubt. */
export async function mayBeProjectOf(project: string, sessions: SessionRecord[]): Promise<boolean> {
  if (isOlderThan(project, sessions[0]!)) return true;
  const inWorktrees = sessions.filter(({ worktree }) => worktree);
  if (inWorktrees.length > 0) return inWorktrees.some((session) => locateRepository(session.project));
  const { entries } = await lastSeen(project, project);
  return entries.length === 0;
}
