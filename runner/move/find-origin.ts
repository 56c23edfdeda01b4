// Decides which stored state is a directory's, after it was moved or restored, or has taken another's path.
import { randomBytes } from 'node:crypto';
import { readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { SandboxError } from '../common/errors.js';
import { unlessMissing } from '../common/files.js';
import { withLock } from '../common/processes/lock.js';
import { noticeOnce } from '../common/notices.js';
import { printable, shellQuote } from '../common/text.js';
import { stateDirectory, stateHome } from '../state/home.js';
import {
  directoryIdentity,
  firstPath,
  hasLeft,
  isStillValid,
  readPlace,
  recordedIdentity,
  recordPlace,
} from '../state/place.js';
import { checkoutOf, isLive, listSessions, type SessionRecord } from '../state/sessions.js';
import { finishMove, moveState } from './move-state.js';
import { isSurelyProjectOf, mayBeProjectOf } from './recognise.js';
import { worktreeNames } from './worktree-home.js';

export interface Occasion {
  /** A session is about to start in the project. */
  isStarting?: boolean;
  /** The id of a session that is still live, but done with the old paths. */
  ending?: string;
  /** The verb is `sandbox moved`, so there is no need to suggest it. */
  isDeclaring?: boolean;
}

const SET_ASIDE_SUFFIX = /\.former-[0-9a-f]{8}$/;

const withMoveLock = <T>(work: () => Promise<T>): Promise<T> => withLock(stateDirectory('locks', 'moves'), work);
const sessionsOf = (project: string): SessionRecord[] => listSessions().filter((one) => checkoutOf(one) === project);
const checkouts = (): string[] => [...new Set(listSessions().map(checkoutOf))];
/** Whether the path exists, with no symlink in it. */
const isReal = (path: string): boolean => unlessMissing(() => realpathSync(path)) === path;

/** The path under which this very directory's state is kept, if it has left that path. */
function recordedOrigin(project: string): string | undefined {
  const identity = directoryIdentity(project);
  const projects = join(stateHome(), 'projects');
  return (unlessMissing(() => readdirSync(projects)) ?? [])
    .flatMap((key) => readPlace(join(projects, key, 'place.json')) ?? [])
    .filter((place) => place.identity === identity && place.path !== project && isStillValid(place))
    .find(({ path }) => recordedIdentity(path) === identity && (hasLeft(path) || !isReal(path)))?.path;
}

/** Like `recordedOrigin`, for state that has no identity on record. */
async function unrecordedOrigin(project: string): Promise<string | undefined> {
  const all = listSessions();
  for (const path of new Set(all.map(checkoutOf))) {
    const sessions = all.filter((session) => checkoutOf(session) === path);
    // A bind mount shows one directory at two paths, and that is no move.
    const isSecondPath = isReal(path) && directoryIdentity(path) === directoryIdentity(project);
    if (!isSecondPath && recordedIdentity(path) === undefined && (await isSurelyProjectOf(project, path, sessions)))
      return path;
  }
  return undefined;
}

/** Few commands get this far, so the others do not load what it takes. */
async function isSameAs(project: string, origin: string): Promise<boolean> {
  const { isSameProject } = await import('./same-project.js');
  return isSameProject(project, origin, sessionsOf(origin));
}

/** Whose state lies under the project's path. An `earlier` directory may be this project or a different one. */
async function holderAt(project: string): Promise<'nobody' | 'itself' | 'earlier'> {
  const recorded = recordedIdentity(project);
  if (recorded !== undefined) return recorded === directoryIdentity(project) ? 'itself' : 'earlier';
  const sessions = sessionsOf(project);
  if (sessions.length === 0) return 'nobody';
  return (await mayBeProjectOf(project, sessions)) ? 'itself' : 'earlier';
}

const isSetAsideFrom = (project: string, path: string): boolean =>
  path !== project && path.replace(SET_ASIDE_SUFFIX, '') === project;
const setAsideFrom = (project: string): string[] => checkouts().filter((path) => isSetAsideFrom(project, path));

/** The path whose state this directory should take over, if any. For a restored project, that is its own path. */
async function findOrigin(project: string, hasEarlierState: boolean): Promise<string | undefined> {
  const renamedFrom = await unrecordedOrigin(project);
  if (renamedFrom) return renamedFrom;
  if (hasEarlierState && (await isSameAs(project, project))) return project;
  for (const aside of setAsideFrom(project)) if (await isSameAs(project, aside)) return aside;
  return undefined;
}

function mentionSetAside(project: string, aside: string): void {
  noticeOnce(
    printable(
      `${project} is not the project that earlier sessions ran in, so they are set aside. If it is, run \`sandbox moved ${shellQuote([aside])}\` before you start a session here.`,
    ),
  );
}

/** Keeps a path's state under a path where nothing is, until its own project turns up. Returns that path. */
function setAside(project: string): string {
  const aside = `${project}.former-${randomBytes(4).toString('hex')}`;
  moveState(project, aside, { isFound: false });
  return aside;
}

function follow(origin: string, project: string): void {
  moveState(origin, project, { isFound: true });
  if (origin === project) return;
  if (isSetAsideFrom(project, origin)) return noticeOnce('the sessions and worktrees that were set aside are back');
  const before = printable(origin.replace(SET_ASIDE_SUFFIX, ''));
  noticeOnce(`this project has moved from ${before} to ${printable(project)}, and its sessions and worktrees with it`);
}

/** A running session holds the old paths, so its state cannot move. */
function whyNotYet(paths: readonly string[], ending?: string): string | undefined {
  const live = paths.flatMap(sessionsOf).find((session) => session.id !== ending && isLive(session));
  if (!live) return undefined;
  return `${printable(checkoutOf(live))} was moved while session ${printable(live.name)} runs in it. Its state follows when that ends: \`sandbox stop ${live.id}\` ends it now.`;
}

export async function settle(project: string, { isStarting, ending, isDeclaring }: Occasion): Promise<void> {
  const holder = await holderAt(project);
  let origin = recordedOrigin(project);
  if (origin === undefined && holder === 'itself') return recordPlace(project);
  origin ??= await findOrigin(project, holder === 'earlier');
  if (origin === undefined && holder === 'nobody') {
    const [aside] = setAsideFrom(project);
    if (aside && !isDeclaring) mentionSetAside(project, aside);
    if (isStarting) recordPlace(project);
    return;
  }
  // An empty directory may have been made for a rollback to fill.
  if (origin === undefined && !isStarting && readdirSync(project).length === 0) return;
  await withMoveLock(async () => {
    // Another command may have done it meanwhile.
    if (recordedIdentity(project) === directoryIdentity(project)) return;
    const obstacle = whyNotYet([project, origin ?? project], ending);
    if (obstacle && isStarting) throw new SandboxError(obstacle);
    if (obstacle) return noticeOnce(obstacle);
    const isInTheWay = origin !== project && (await holderAt(project)) !== 'nobody';
    const aside = isInTheWay ? setAside(project) : undefined;
    if (origin) return follow(origin, project);
    if (aside && !isDeclaring) mentionSetAside(project, aside);
    if (isStarting) recordPlace(project);
  });
}

export const finishPendingMove = (): Promise<void> => withMoveLock(async () => finishMove());

/** The stored path that the user means. They may give the one that it had before it was set aside, or first moved. */
function declaredOrigin(given: string, project: string): string | undefined {
  const others = checkouts().filter((path) => path !== project);
  if (others.includes(given)) return given;
  return others.find((path) => hasLeft(path) && (isSetAsideFrom(given, path) || firstPath(path) === given));
}

/** On the user's word, for a move that looks like a copy, as one to another file system does. */
export function declareMove(given: string, project: string): Promise<void> {
  return withMoveLock(async () => {
    const origin = declaredOrigin(given, project);
    const hasSessions = sessionsOf(project).length > 0;
    if (origin === undefined && hasSessions && (given === project || isSetAsideFrom(project, given)))
      return noticeOnce(`there is nothing to move: ${printable(project)} has its sessions already`);
    if (origin === undefined)
      throw new SandboxError(
        `no other project has had a session in ${printable(given)}. \`sandbox ls --all\` lists them.`,
      );
    if (!hasLeft(origin))
      throw new SandboxError(
        `${printable(origin)} is still there, and keeps its sessions. Remove it first if this is its copy.`,
      );
    const obstacle = whyNotYet([origin, project]);
    if (obstacle) throw new SandboxError(obstacle);
    if (hasSessions || worktreeNames(project).length > 0)
      throw new SandboxError(
        `nothing was moved: ${printable(project)} has sessions of its own, and older ones could undo their work. To reach those of ${printable(origin)}, copy this project to a new path and run this command there.`,
      );
    follow(origin, project);
  });
}
