// Which directory a project's state belongs to. A path does not say: a directory can leave it, and another take it.
import { chmodSync, existsSync, lstatSync, realpathSync, statfsSync } from 'node:fs';
import { join, relative } from 'node:path';
import * as v from 'valibot';
import { ignoring } from '../common/debug.js';
import { isWithin, unlessMissing, writeAtomic } from '../common/files.js';
import { readCache } from '../common/stored.js';
import { stateDirectory, stateHome } from './home.js';
import { projectDirectory, projectFile } from './projects.js';

const placeSchema = v.object({
  version: v.literal(1),
  path: v.pipe(v.string(), v.startsWith('/')),
  identity: v.string(),
  /** The state directory itself. When that is a copy, as after a restore from a backup, the project may be one too. */
  state: v.object({ path: v.string(), identity: v.string() }),
});
export type Place = v.InferOutput<typeof placeSchema>;

export const renamesSchema = v.array(v.tuple([v.string(), v.string()]));
/** Directories' old and new paths. The first that holds a path counts. */
export type Renames = v.InferOutput<typeof renamesSchema>;

/** File system types, as `statfs` gives them. */
const OVERLAY = 0x794c7630;
/** FUSE, FAT, exFAT, CIFS, SMB2 and 9P can number a directory anew at each mount. */
const UNSTEADY = [0x65735546, 0x4d44, 0x2011bab0, 0xff534d42, 0xfe534d42, 0x01021997];

/** `/proc` has no birth time. If Node gives it one, it is passing off change times as birth times. */
const hasTrueBirthTimes = (): boolean => !unlessMissing(() => lstatSync('/proc').birthtimeMs);

/**
 * The inode and birth time of the directory at exactly this path, which a rename keeps and nobody can set.
 * The device's number is left out, since a reboot can change it. '' when there is none, or it cannot be told.
 */
export function directoryIdentity(path: string): string {
  try {
    const stats = lstatSync(path, { bigint: true });
    return stats.isDirectory() && stats.birthtimeNs > 0n ? `${stats.ino} ${stats.birthtimeNs}` : '';
  } catch (error) {
    ignoring('what cannot be seen has no identity')(error);
    return '';
  }
}

/** Where this is false, a project is known by its path alone. */
export function canIdentify(project: string): boolean {
  if (directoryIdentity(project) === '') return false;
  return hasTrueBirthTimes() && !UNSTEADY.includes(statfsSync(project).type);
}

/** As it was stored, whether or not it still holds. A damaged one is made again from the project's sessions. */
export function readPlace(file: string): Place | undefined {
  return readCache(file, placeSchema);
}

/** False once our state directory is itself a copy: the identities that it recorded then prove nothing. */
export function isStillValid(place: Place): boolean {
  return place.state.identity === directoryIdentity(realpathSync(stateHome()));
}

/** The identity of the directory that the state under this path belongs to, if that is known. */
export function recordedIdentity(project: string): string | undefined {
  const place = readPlace(projectFile(project, 'place.json'));
  return place?.identity && isStillValid(place) ? place.identity : undefined;
}

export function describePlace(project: string, identity = directoryIdentity(project)): Place {
  const path = realpathSync(stateDirectory());
  return { version: 1, path: project, identity, state: { path, identity: directoryIdentity(path) } };
}

/** Gives the state under this path to the directory that is there now. */
export function recordPlace(project: string): void {
  if (!canIdentify(project) || recordedIdentity(project) === directoryIdentity(project)) return;
  // An overlay gives a directory a new birth time at its first change, so change it before reading the time.
  if (statfsSync(project).type === OVERLAY) chmodSync(project, lstatSync(project).mode);
  writeAtomic(join(projectDirectory(project), 'place.json'), JSON.stringify(describePlace(project)));
}

/** Whether the directory that this path's state belongs to is no longer at the path. */
export function hasLeft(project: string): boolean {
  if (!existsSync(project)) return true;
  const recorded = recordedIdentity(project);
  return recorded !== undefined && recorded !== directoryIdentity(project);
}

export function renamePath(path: string, renames: Renames): string {
  const [from, to] = renames.find(([directory]) => isWithin(path, directory)) ?? [];
  return from && to ? join(to, relative(from, path)) : path;
}

/** For each move of a project, newest first, the renames that lead back. */
export function waysBack(project: string): Renames[] {
  return readCache(projectFile(project, 'moves.json'), v.array(renamesSchema)) ?? [];
}

/** Where a path was before the project first moved. Name a file after this, and no move changes its name. */
export function firstPath(project: string, path = project): string {
  return waysBack(project).reduce(renamePath, path);
}
