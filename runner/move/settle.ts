// Gives a directory its own state and no other: after it has moved, and after it has taken another's path.
import { randomBytes } from 'node:crypto';
import { readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { ignoring } from '../common/debug.js';
import { hasCode, SandboxError } from '../common/errors.js';
import { isWithin, unlessMissing } from '../common/files.js';
import { withLock } from '../common/lock.js';
import { noticeOnce } from '../common/notices.js';
import { printable, shellQuote } from '../common/text.js';
import { builtInEngine, engineHas } from '../engine/table.js';
import { findProject } from '../state/find-project.js';
import { stateDirectory, stateHome } from '../state/home.js';
import {
  canIdentify,
  directoryIdentity,
  firstPath,
  hasLeft,
  holdsStill,
  readPlace,
  recordedIdentity,
  recordPlace,
} from '../state/place.js';
import { checkoutOf, isLive, listSessions, type SessionRecord } from '../state/sessions.js';
import { finishMove, isMovePending, moveState } from './move-state.js';
import { isSurelyProjectOf, mayBeProjectOf } from './recognise.js';

interface Occasion {
  /** A session is about to start in the project. */
  isStarting?: boolean;
  /** The id of a session that is still live, but done with the old paths. */
  ending?: string;
}

const withMoveLock = <T>(work: () => Promise<T>): Promise<T> => withLock(stateDirectory('locks', 'moves'), work);
const sessionsOf = (project: string): SessionRecord[] => listSessions().filter((one) => checkoutOf(one) === project);
const isReal = (path: string): boolean => unlessMissing(() => realpathSync(path)) === path;

/** The path under which this very directory's state is kept, if it has left that path. */
function recordedOrigin(project: string): string | undefined {
  const identity = directoryIdentity(project);
  const projects = join(stateHome(), 'projects');
  return (unlessMissing(() => readdirSync(projects)) ?? [])
    .flatMap((key) => readPlace(join(projects, key, 'place.json')) ?? [])
    .filter((place) => place.identity === identity && place.path !== project && holdsStill(place))
    .find(({ path }) => recordedIdentity(path) === identity && (hasLeft(path) || !isReal(path)))?.path;
}

/** The same, among states that have no identity on record. */
async function unrecordedOrigin(project: string): Promise<string | undefined> {
  const all = listSessions();
  for (const path of new Set(all.map(checkoutOf))) {
    const sessions = all.filter((session) => checkoutOf(session) === path);
    const isSecondPath = isReal(path) && directoryIdentity(path) === directoryIdentity(project);
    if (!isSecondPath && recordedIdentity(path) === undefined && (await isSurelyProjectOf(project, path, sessions)))
      return path;
  }
  return undefined;
}

/** Whose state lies under the project's path. */
async function holderAt(project: string): Promise<'nobody' | 'itself' | 'another'> {
  const recorded = recordedIdentity(project);
  if (recorded !== undefined) return recorded === directoryIdentity(project) ? 'itself' : 'another';
  const sessions = sessionsOf(project);
  if (sessions.length === 0) return 'nobody';
  return (await mayBeProjectOf(project, sessions)) ? 'itself' : 'another';
}

/** Keeps a path's state under a path where nothing is, until its own directory turns up. */
function setAside(project: string): void {
  const aside = `${project}.former-${randomBytes(4).toString('hex')}`;
  moveState(project, aside, { isFound: false });
  noticeOnce(
    printable(
      `${project} is not the directory that earlier sessions ran in, so they are set aside. If it is the same project, run \`sandbox moved ${shellQuote([aside])}\`.`,
    ),
  );
}

function follow(origin: string, project: string): void {
  moveState(origin, project, { isFound: true });
  const before = printable(origin.replace(/\.former-[0-9a-f]{8}$/, ''));
  noticeOnce(`this project has moved from ${before} to ${printable(project)}, and its sessions and worktrees with it`);
}

/** A running session holds the old paths, so its state cannot move. */
function whyNotYet(paths: readonly string[], ending?: string): string | undefined {
  const live = paths.flatMap(sessionsOf).find((session) => session.id !== ending && isLive(session));
  if (!live) return undefined;
  return `${printable(checkoutOf(live))} was moved while session ${printable(live.name)} runs in it. Its state follows when that ends: \`sandbox stop ${live.id}\` ends it now.`;
}

async function settle(project: string, { isStarting, ending }: Occasion): Promise<void> {
  const holder = await holderAt(project);
  const origin = recordedOrigin(project) ?? (holder === 'itself' ? undefined : await unrecordedOrigin(project));
  // An empty directory may have been made for a rollback to fill.
  const isDisplaced = origin
    ? holder !== 'nobody'
    : holder === 'another' && (isStarting || readdirSync(project).length > 0);
  if (origin === undefined && !isDisplaced) {
    if (holder === 'itself' || isStarting) recordPlace(project);
    return;
  }
  await withMoveLock(async () => {
    // Another command may have done it meanwhile.
    if (recordedIdentity(project) === directoryIdentity(project)) return;
    const obstacle = whyNotYet([project, origin ?? project], ending);
    if (obstacle && isStarting) throw new SandboxError(obstacle);
    if (obstacle) return noticeOnce(obstacle);
    if (isDisplaced && (await holderAt(project)) !== 'nobody') setAside(project);
    if (origin) follow(origin, project);
    else if (isStarting) recordPlace(project);
  });
}

/** Call before any use of a project's state. Where nothing has moved, it reads one small file. */
export async function settleProject(project: string, occasion: Occasion = {}): Promise<void> {
  if (isMovePending()) await withMoveLock(async () => finishMove());
  if (engineHas(builtInEngine(), 'fixedProject')) return;
  if (!canIdentify(project) || recordedIdentity(project) === directoryIdentity(project)) return;
  const state = unlessMissing(() => realpathSync(stateHome()));
  // A worktree's state moves with its checkout's.
  if (state !== undefined && !isWithin(project, state)) await settle(project, occasion);
}

/** For a verb: the project that it is run in, and those of the session that it names. */
export async function settleForVerb(reference: unknown): Promise<void> {
  const named =
    typeof reference === 'string' ? listSessions().filter(({ id, name }) => [id, name].includes(reference)) : [];
  const paths = named.flatMap((session) => unlessMissing(() => realpathSync(checkoutOf(session))) ?? []);
  const here = unlessMissing(() => findProject(process.cwd())) ?? '/';
  for (const project of new Set([here, ...paths])) {
    await settleProject(project).catch((error: unknown) => {
      if (!hasCode(error, 'ENOSPC', 'EDQUOT', 'EROFS') || isMovePending()) throw error;
      ignoring('nothing was changed, and the verb may be one that frees space')(error);
    });
  }
}

/** On the user's word, for a move that keeps no identity: to another file system, or through a backup. */
export function declareMove(given: string, project: string): Promise<void> {
  return withMoveLock(async () => {
    const paths = [...new Set(listSessions().map(checkoutOf))].filter((path) => path !== project);
    const origin =
      paths.find((path) => path === given) ?? paths.find((path) => firstPath(path) === given && hasLeft(path));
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
    if (sessionsOf(project).length > 0) setAside(project);
    follow(origin, project);
  });
}
