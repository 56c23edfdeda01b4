// Tells a project's directory by what its sessions stored, where no identity is on record.
import { lstatSync, type Stats } from 'node:fs';
import { basename, join } from 'node:path';
import { readText, unlessMissing } from '../common/files.js';
import { locateRepository } from '../git/host/locate.js';
import { toText } from '../common/raw-path.js';
import { CTIME, field, INODE, namesOf, SIZE } from '../snapshot/walk/folder.js';
import { readStatCache } from '../snapshot/walk/stat-cache.js';
import { firstPath, projectFile } from '../state/place.js';
import type { SessionRecord } from '../state/sessions.js';

/** The clocks of a file system and of a process differ a little, and so do two ways of rounding a time. */
const CLOCK_SLACK_MS = 20;
const ROUNDING_MS = 0.001;

interface Entry {
  inode: number;
  ctimeMs: number;
  size: number;
  /** What has its name in the directory now. */
  now: Stats | undefined;
}

const statOf = (path: string): Stats | undefined => unlessMissing(() => lstatSync(path));

function isOlderThan(path: string, { startedAt }: SessionRecord): boolean {
  return (statOf(path)?.birthtimeMs ?? Infinity) <= Date.parse(startedAt) + CLOCK_SLACK_MS;
}

/** What the last walk saw at the top of `origin`, beside what is in `directory`. */
async function lastSeen(origin: string, directory: string): Promise<{ inode: number; entries: Entry[] }> {
  const { root } = (await readStatCache(projectFile(origin, 'stat-cache'))) ?? {};
  if (!root) return { inode: NaN, entries: [] };
  const entries = namesOf(root).map((name, index) => ({
    inode: field(root, index, INODE),
    ctimeMs: field(root, index, CTIME),
    size: field(root, index, SIZE),
    now: statOf(join(directory, toText(name))),
  }));
  return { inode: Number.parseInt(root.stamp), entries };
}

function hasWorktreeOf(directory: string, session: SessionRecord): boolean {
  const common = session.worktree && locateRepository(directory)?.commonDirectory;
  if (!common) return false;
  const registration = join(common, 'worktrees', basename(session.project));
  const gitfile = join(firstPath(session.project), '.git');
  return isOlderThan(registration, session) && readText(join(registration, 'gitdir'))?.trimEnd() === gitfile;
}

/**
 * Whether `directory` is the one that these sessions, newest first, ran in at `origin`. It must be older than they are,
 * which no copy is, and hold the same inodes. A file that is moved or linked into it gets a new change time.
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
  const isUntouched = ({ now, ctimeMs }: Entry): boolean =>
    now?.nlink === 1 && Math.abs(now.ctimeMs - ctimeMs) < ROUNDING_MS;
  return same.some(isUntouched) || (Number.isNaN(inode) && same.length > 0 && same.length === entries.length);
}

/** For the directory that is at the sessions' own path, a likeness will do: it may have come back from a backup. */
export async function mayBeProjectOf(project: string, sessions: SessionRecord[]): Promise<boolean> {
  if (isOlderThan(project, sessions[0]!)) return true;
  const inWorktrees = sessions.filter(({ worktree }) => worktree);
  if (inWorktrees.some((session) => locateRepository(session.project))) return true;
  const { entries } = await lastSeen(project, project);
  if (entries.length === 0) return inWorktrees.length === 0;
  const alike = entries.filter(({ now, size }) => now && (now.isDirectory() || now.size === size));
  return 2 * alike.length >= entries.length;
}
