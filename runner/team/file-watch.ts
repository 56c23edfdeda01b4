// A read-only mount cannot cover a team file that is absent, and falls off one that the host replaces.
import { hash } from 'node:crypto';
import { lstatSync, renameSync, rmSync, watch } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { parseEnv } from 'node:util';
import * as v from 'valibot';
import { messageOf, SandboxError } from '../common/errors.js';
import { readText, unlessMissing, writeAtomic } from '../common/files.js';
import { noticeOnce } from '../common/notices.js';
import { Damage, readStored } from '../common/stored.js';
import { listSome } from '../common/text.js';
import { projectDirectory } from '../state/projects.js';
import { isLive, listSessions } from '../state/sessions.js';
import { composeFiles, ENV_FILE, statOf } from './team-files.js';

/** For file systems that report no events. */
const POLL_MS = 500;
const MAX_ENV_BYTES = 1 << 20;
/** These would pick another file or image, or send the keeper's key or the project's data elsewhere. */
const STEERING_VARIABLE =
  /^(COMPOSE|SANDBOX|DOCKER|BUILDX|BUILDKIT|NPM_CONFIG|ANTHROPIC|CLAUDE_CODE)_|^(OPENAI|GEMINI)_API_KEY$|_PROXY$/i;

/** Stored while a session runs, so that a kill of the keeper hides nothing, and afterwards until the user has looked. */
interface Watched {
  version: 1;
  /** The variables that the Compose files read. */
  variables: string[];
  /** What each path was as the session started; '' for nothing. */
  marks: Record<string, string>;
  /** Those that the session could have written, once it has ended. */
  doubted?: string[];
}

const watchedSchema = v.object({
  version: v.literal(1),
  variables: v.array(v.string()),
  marks: v.record(v.string(), v.string()),
  doubted: v.optional(v.array(v.string())),
});

const recordOf = (project: string): string => join(projectDirectory(project), 'team-files.json');

/** Tells a file from one put in its place. Of `.env`, which is also the project's own, only what steers Compose counts. */
function markOf(path: string, variables: string[]): string {
  const stat = unlessMissing(() => lstatSync(path, { bigint: true }));
  if (!stat) return '';
  if (basename(path) !== ENV_FILE || !stat.isFile() || stat.size > MAX_ENV_BYTES)
    return `${stat.ino} ${stat.birthtimeNs}`;
  const steers = (name: string): boolean => STEERING_VARIABLE.test(name) || variables.includes(name);
  const text = readText(path) ?? '';
  // Compose's own reading is looser than any parser's, so a line counts for each name that comes before a `=` or `:`.
  const lines = text
    .split('\n')
    .filter((line) => [...line.matchAll(/(\w+)\s*[=:]/g)].some(([, name]) => steers(name!)));
  const values = Object.entries(parseEnv(text)).filter(([name]) => steers(name));
  return lines.length === 0 ? '' : hash('sha256', JSON.stringify([lines, values]));
}

const namesOf = (project: string, paths: string[]): string => listSome(paths.map((path) => relative(project, path)));

function doubtAbout(project: string, paths: string[]): string {
  return `${namesOf(project, paths)} changed on the host during a session, which could then write there too. Check that before any \`docker compose up\`, and run \`sandbox trust\` in the keeper.`;
}

/** The team files that the last session could have written. No session may be live. */
export function doubtedFiles(project: string): string[] {
  const watched = readStored(recordOf(project), watchedSchema);
  if (watched instanceof Damage) {
    noticeOnce(watched.describe("All of the team's files are in doubt until you run `sandbox trust` in the keeper."));
    return [...composeFiles(project), join(project, ENV_FILE)];
  }
  if (!watched) return [];
  const { marks, variables } = watched;
  const doubted = watched.doubted ?? Object.keys(marks).filter((path) => markOf(path, variables) !== marks[path]);
  if (doubted.length > 0) writeAtomic(recordOf(project), JSON.stringify({ ...watched, doubted }));
  else rmSync(recordOf(project));
  return doubted;
}

export function refuseDoubted(project: string): void {
  const doubted = doubtedFiles(project);
  if (doubted.length > 0) throw new SandboxError(doubtAbout(project, doubted));
}

/** `sandbox trust` in the keeper. Returns what to say. */
export function trustTeamFiles(project: string, accept: boolean): string {
  const doubted = listSessions().some(isLive) ? [] : doubtedFiles(project);
  if (doubted.length === 0) return "the team's files apply in full, and none is in doubt.";
  if (!accept) return doubtAbout(project, doubted);
  rmSync(recordOf(project));
  return `trusted ${namesOf(project, doubted)}.`;
}

export interface TeamGuard {
  onSetAside(names: string): void;
  /** The session must end now. */
  onReplaced(why: string): void;
}

export interface Marked {
  project: string;
  watched: Watched;
  present: Set<string>;
}

/** Taken as the mounts are planned, so that no change falls between their check and the watch. */
export function markTeamFiles(project: string, paths: string[]): Marked {
  const texts = composeFiles(project).map((path) => readText(path) ?? '');
  const variables = [...texts.join('\n').matchAll(/\$\{?(\w+)/g)].map(([, name]) => name!);
  const marks = Object.fromEntries(paths.map((path) => [path, markOf(path, variables)]));
  return { project, watched: { version: 1, variables, marks }, present: new Set(paths.filter(statOf)) };
}

/** Returns the function to call once no process of the session runs. */
export function guardTeamFiles(
  { project, watched, present }: Marked,
  { onSetAside, onReplaced }: TeamGuard,
): () => void {
  const { marks, variables } = watched;
  const paths = Object.keys(marks);
  writeAtomic(recordOf(project), JSON.stringify(watched));
  const doubted = new Set<string>();
  function check(): void {
    try {
      const changed = paths.filter((path) => markOf(path, variables) !== marks[path]);
      const appeared = changed.filter((path) => !present.has(path));
      for (const path of appeared) unlessMissing(() => renameSync(path, `${path}.set-aside-${Date.now()}`));
      if (appeared.length > 0) onSetAside(namesOf(project, appeared));
      for (const path of changed) if (present.has(path)) doubted.add(path);
      if (doubted.size > 0) onReplaced(doubtAbout(project, [...doubted]));
    } catch (error) {
      onReplaced(`the team's files cannot be checked: ${messageOf(error)}`);
    }
  }
  const timer = setInterval(check, POLL_MS).unref();
  const watchers = [...new Set(paths.map(dirname))]
    .filter(statOf)
    .map((directory) =>
      watch(directory, { persistent: false }, (_, name) => paths.includes(join(directory, name ?? '')) && check()),
    );
  return () => {
    clearInterval(timer);
    for (const watcher of watchers) watcher.close();
    check();
    if (doubted.size > 0) writeAtomic(recordOf(project), JSON.stringify({ ...watched, doubted: [...doubted] }));
    else doubtedFiles(project);
  };
}
