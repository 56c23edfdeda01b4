// A session's end makes the repositories that an agent made harmless. A checkpoint from before that has them as they were.
import { relative } from 'node:path';
import { disarmDirectory, disarmPointer } from '../../git/planted/disarm.js';
import { findRepositories } from '../../git/planted/find-repositories.js';
import type { Checkpoint } from '../checkpoint-log.js';
import { compare } from '../compare.js';
import { toText } from '../../common/raw-path.js';
import type { Recorder } from '../recorder.js';
import { resolveAll } from '../repository/locate.js';
import type { ObjectReader } from '../store/object-reader.js';

/** These names can make git run a program. What comes before one in a path may be a git directory. */
const RUN_BY_GIT =
  /(?:^|\/)(?=(?:config|config\.worktree|commondir|hooks|objects\/info|rebase-merge|sequencer)(?:\/|$))/gi;

/** Returns what it set aside, relative to the project. */
export async function disarmRestored(
  recorder: Recorder,
  reader: ObjectReader,
  target: Checkpoint,
  since: number,
): Promise<string[]> {
  const {
    start,
    record: { project },
  } = recorder;
  const exit = recorder.log.read().find(({ kind }) => kind === 'exit');
  if (!exit || target.id === start.id || Number(target.id) >= Number(exit.id)) return [];
  const written = (await compare(reader, start, target)).flatMap(({ path, after }) => (after ? [toText(path)] : []));
  const agents = new Set([
    ...written,
    ...written.flatMap((path) => [...path.matchAll(RUN_BY_GIT)].map(({ index }) => path.slice(0, index))),
  ]);
  const isAgents = (path: string): boolean => agents.has(relative(project, path));
  const gitDirectories = resolveAll(project, start.scope!.repositories).map(({ gitDirectory }) => gitDirectory);
  const bounds = { project, since, gitDirectories };
  const found = findRepositories(project, since, (directory) => gitDirectories.includes(directory));
  try {
    const moved = [
      ...found.moved,
      ...found.pointers.filter(isAgents).flatMap((pointer) => disarmPointer(pointer, bounds)),
    ];
    for (const directory of found.directories.filter(isAgents))
      moved.push(...(await disarmDirectory(directory, bounds)));
    return moved.map((path) => relative(project, path));
  } finally {
    found.relock();
  }
}
