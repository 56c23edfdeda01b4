// All in our state that holds a project's path, or is named after it.
import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import * as v from 'valibot';
import { SandboxError } from '../common/errors.js';
import { isWithin, readText, unlessMissing } from '../common/files.js';
import { Damage, parseStored, readStored } from '../common/stored.js';
import { printable } from '../common/text.js';
import { locateRepository } from '../git/host/locate.js';
import { inodeOf } from '../git/mirror/mirror.js';
import { stateDirectory, stateHome } from '../state/home.js';
import {
  describePlace,
  projectFile,
  readPlace,
  recordedIdentity,
  renamePath,
  renamesSchema,
  waysBack,
  type Renames,
} from '../state/place.js';
import { projectKey } from '../state/projects.js';
import { checkoutOf, listSessions, sessionPath, type SessionRecord } from '../state/sessions.js';

export const moveSchema = v.object({
  version: v.literal(1),
  /** Within our state, in this order. */
  renames: renamesSchema,
  /** Each file's path after the renames, and its new text. */
  writes: v.array(v.tuple([v.string(), v.string()])),
  worktrees: v.array(v.string()),
  /** Where the project is now, or a path where nothing is. */
  project: v.string(),
});
type Move = v.InferOutput<typeof moveSchema>;
type Write = Move['writes'][number];

const anyObject = v.looseObject({});
const directories = { gitDirectory: v.string(), commonDirectory: v.string() };
const startSchema = v.looseObject({ scope: v.looseObject({ repositories: v.array(v.looseObject(directories)) }) });
const journalSchema = v.looseObject({ mirrors: v.array(v.looseObject({ ...directories, identity: v.string() })) });

/** With every absolute path in it renamed, but for the values of git's settings. */
function renameAll<T>(record: T, renames: Renames): T {
  const rename = (key: string, value: unknown): unknown =>
    typeof value === 'string' && value.startsWith('/') && !/^\d+$/.test(key) ? renamePath(value, renames) : value;
  return JSON.parse(JSON.stringify(record), rename) as T;
}

/** Changes each line that fits the schema, and leaves the others. */
function editLines<T>(file: string, schema: v.GenericSchema<unknown, T>, edit: (line: T) => T, target = file): Write[] {
  const text = readText(file);
  const lines = text?.split('\n').map((line) => {
    const parsed = parseStored(file, line, schema);
    return parsed instanceof Damage ? line : JSON.stringify(edit(parsed));
  });
  return lines && lines.join('\n') !== text ? [[target, lines.join('\n')]] : [];
}

function journalWrites({ id }: SessionRecord, renames: Renames, isCopy: boolean): Write[] {
  const file = join(stateHome(), 'imports', `${id}.json`);
  const stored = readStored(file, journalSchema);
  if (stored === undefined || stored instanceof Damage) return [];
  const journal = renameAll(stored, renames);
  for (const mirror of isCopy ? journal.mirrors : []) mirror.identity = inodeOf(mirror.gitDirectory) || mirror.identity;
  return [[file, JSON.stringify(journal)]];
}

function sessionWrites(session: SessionRecord, renames: Renames): Write[] {
  const moved = renameAll(session, renames);
  const rebase = (path: string): string => relative(moved.project, renamePath(resolve(session.project, path), renames));
  const checkpoints = editLines(sessionPath(session.id, 'checkpoints.jsonl'), startSchema, (start) => {
    const repositories = start.scope.repositories.map((one) => ({
      ...one,
      gitDirectory: rebase(one.gitDirectory),
      commonDirectory: rebase(one.commonDirectory),
    }));
    return { ...start, scope: { ...start.scope, repositories } };
  });
  return [...checkpoints, [sessionPath(session.id, 'session.json'), JSON.stringify(moved)]];
}

/** The repository's directory, where that is not within the checkout. */
function locateOutside(project: string): string | undefined {
  const common = locateRepository(project)?.commonDirectory;
  return common && !isWithin(common, project) ? common : undefined;
}

/** A repository outside the project has moved too when a parent of both was renamed. */
function repositoryRename(from: string, to: string): [string, string] {
  const outside = locateOutside(to)?.replace(/\/\.git$/, '');
  if (outside === undefined) return [from, to];
  const before = resolve(from, relative(to, outside));
  return [existsSync(before) ? outside : before, outside];
}

/** Our worktrees lie in a directory that is named after their repository. */
function worktreeHome(repository: string): string {
  return join(realpathSync(stateDirectory('worktrees')), projectKey(repository));
}

function worktreeRenames(before: string, after: string): Renames {
  if (before === after) return [];
  const names = (unlessMissing(() => readdirSync(before)) ?? []).filter((name) => !name.startsWith('.lock'));
  const taken = names.find((name) => existsSync(join(after, name)));
  if (taken !== undefined)
    throw new SandboxError(
      `the project has moved, and has a worktree named ${printable(taken)} both here and at its old path. Merge or remove the one here.`,
    );
  return names.map((name) => [join(before, name), join(after, name)]);
}

export function planMove(from: string, to: string, isFound: boolean): Move {
  const sessions = listSessions().filter((session) => checkoutOf(session) === from);
  const repository = repositoryRename(from, to);
  const [oldHome, newHome] = [worktreeHome(repository[0]), worktreeHome(repository[1])];
  const entries = worktreeRenames(oldHome, newHome);
  const worktrees = entries.filter(([path]) => !basename(path).startsWith('.'));
  // By the records too, which name other paths when our state has moved along with the project.
  const homes = [...sessions.filter(({ worktree }) => worktree).map(({ project }) => dirname(project)), oldHome];
  const place = describePlace(to, isFound ? undefined : (recordedIdentity(from) ?? ''));
  const stateBefore = readPlace(projectFile(from, 'place.json'))?.state.path ?? place.state.path;
  const paths: Renames = [
    ...[...new Set(homes)].map((home): [string, string] => [home, newHome]),
    [stateBefore, place.state.path],
    [from, to],
    repository,
  ];
  const back = paths.map(([before, after]): [string, string] => [after, before]);

  const renames = [...entries];
  const writes: Write[] = [];
  for (const before of new Set([from, ...sessions.map(({ project }) => project)])) {
    const after = renamePath(before, paths);
    if (after === before || !existsSync(projectFile(before))) continue;
    // A command at the new path may have made a directory for it, though no session has run there.
    const unused = `${projectFile(after)}.unused-${randomBytes(4).toString('hex')}`;
    if (existsSync(projectFile(after))) renames.push([projectFile(after), unused]);
    renames.push([projectFile(before), projectFile(after)]);
    writes.push([projectFile(after, 'moves.json'), JSON.stringify([back, ...waysBack(before)])]);
  }
  const isCopy = isFound && place.identity !== recordedIdentity(from);
  const [approvals, movedApprovals] = [from, to].map((path) => projectFile(path, 'approved.jsonl')) as [string, string];
  const renameApproval = (approval: Record<string, unknown>): Record<string, unknown> => ({
    ...renameAll(approval, paths),
    ...(approval.kind === 'command' && { subject: approval.subject }),
  });
  writes.push(
    ...editLines(approvals, anyObject, renameApproval, movedApprovals),
    ...sessions.flatMap((session) => [...journalWrites(session, paths, isCopy), ...sessionWrites(session, paths)]),
    [projectFile(to, 'place.json'), JSON.stringify(place)],
  );
  return { version: 1, renames, writes, worktrees: worktrees.map(([, path]) => path), project: to };
}
