// Watches the team's files where a read-only mount cannot protect them. No mount can cover a file that is absent, so
// one that appears is renamed. A mount falls off a file that the host replaces, so then the session is ended, and no
// other starts until the user has reviewed the file.
import { hash } from 'node:crypto';
import { lstatSync, renameSync, rmSync, watch } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { parseEnv } from 'node:util';
import * as v from 'valibot';
import { messageOf, SandboxError } from '../common/errors.js';
import { readText, unlessMissing, writeAtomic, statOf } from '../common/files.js';
import { noticeOnce } from '../common/notices.js';
import { Damage, readStored } from '../common/stored.js';
import { listSome } from '../common/text.js';
import { projectDirectory } from '../state/projects.js';
import { isLive, listSessions } from '../state/sessions.js';
import { composeFiles, ENV_FILE } from './team-files.js';

/** For file systems that report no events. */
const POLL_MS = 500;
const MAX_ENV_BYTES = 1 << 20;
/** These would pick another file or image, or send the keeper's key or the project's data elsewhere. */
const STEERING_VARIABLE =
  /^(COMPOSE|SANDBOX|DOCKER|BUILDX|BUILDKIT|NPM_CONFIG|ANTHROPIC|CLAUDE_CODE)_|^(OPENAI|GEMINI)_API_KEY$|_PROXY$/i;

/** Stored while a session runs, so that a kill of the keeper hides nothing, and afterwards until the user has looked. */
const watchedSchema = v.object({
  version: v.literal(1),
  /** The variables that the Compose files read. */
  variables: v.array(v.string()),
  /** Each path's fingerprint as the session started; '' if it was absent. */
  marks: v.record(v.string(), v.string()),
  /** The files to review. Set once the session has ended. The key's name is part of the stored format. */
  doubted: v.optional(v.array(v.string())),
});
type Watched = v.InferOutput<typeof watchedSchema>;

const watchFile = (project: string): string => join(projectDirectory(project), 'team-files.json');

/** Tells a file from one put in its place. Of `.env`, which is also the project's own, only what steers Compose counts. */
function fingerprintOf(path: string, variables: string[]): string {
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

function askForReview(project: string, paths: string[]): string {
  return `${namesOf(project, paths)} changed on the host during a session, which could then write there too. Check that before any \`docker compose up\`, and run \`sandbox trust\` in the keeper.`;
}

/** The team files that the last session could have written. It stores the answer, so call it only with no session live. */
export function filesToReview(project: string): string[] {
  const watched = readStored(watchFile(project), watchedSchema);
  if (watched instanceof Damage) {
    noticeOnce(watched.describe("All of the team's files are in doubt until you run `sandbox trust` in the keeper."));
    return [...composeFiles(project), join(project, ENV_FILE)];
  }
  if (!watched) return [];
  const { marks, variables } = watched;
  const changed =
    watched.doubted ?? Object.keys(marks).filter((path) => fingerprintOf(path, variables) !== marks[path]);
  if (changed.length > 0) writeAtomic(watchFile(project), JSON.stringify({ ...watched, doubted: changed }));
  else rmSync(watchFile(project));
  return changed;
}

export function refuseUnreviewed(project: string): void {
  const changed = filesToReview(project);
  if (changed.length > 0) throw new SandboxError(askForReview(project, changed));
}

/** `sandbox trust` in the keeper. Returns what to say. */
export function trustTeamFiles(project: string, accept: boolean): string {
  const changed = listSessions().some(isLive) ? [] : filesToReview(project);
  if (changed.length === 0) return "the team's files apply in full, and none is in doubt.";
  if (!accept) return askForReview(project, changed);
  rmSync(watchFile(project));
  return `trusted ${namesOf(project, changed)}.`;
}

export interface WatchHandlers {
  onSetAside(names: string): void;
  /** A file has lost its protection, so the session must end now. */
  onUnprotected(why: string): void;
}

/** The team's files as a session starts. */
export interface Baseline {
  project: string;
  watched: Watched;
  present: Set<string>;
}

/** Taken as the mounts are planned, so that no change falls between their check and the watch. */
export function takeBaseline(project: string, paths: string[]): Baseline {
  const texts = composeFiles(project).map((path) => readText(path) ?? '');
  const variables = [...texts.join('\n').matchAll(/\$\{?(\w+)/g)].map(([, name]) => name!);
  const marks = Object.fromEntries(paths.map((path) => [path, fingerprintOf(path, variables)]));
  return { project, watched: { version: 1, variables, marks }, present: new Set(paths.filter(statOf)) };
}

/** Returns the function to call once no process of the session runs. */
export function watchTeamFiles(
  { project, watched, present }: Baseline,
  { onSetAside, onUnprotected }: WatchHandlers,
): () => void {
  const { marks, variables } = watched;
  const paths = Object.keys(marks);
  writeAtomic(watchFile(project), JSON.stringify(watched));
  const replaced = new Set<string>();
  function check(): void {
    try {
      const changed = paths.filter((path) => fingerprintOf(path, variables) !== marks[path]);
      const appeared = changed.filter((path) => !present.has(path));
      for (const path of appeared) unlessMissing(() => renameSync(path, `${path}.set-aside-${Date.now()}`));
      if (appeared.length > 0) onSetAside(namesOf(project, appeared));
      for (const path of changed) if (present.has(path)) replaced.add(path);
      if (replaced.size > 0) onUnprotected(askForReview(project, [...replaced]));
    } catch (error) {
      onUnprotected(`the team's files cannot be checked: ${messageOf(error)}`);
    }
  }
  const timer = setInterval(check, POLL_MS).unref();
  const watchers = [...new Set(paths.map(dirname))].filter(statOf).map((directory) =>
    watch(directory, { persistent: false }, (_, name) => {
      if (paths.includes(join(directory, name ?? ''))) check();
    }),
  );
  return () => {
    clearInterval(timer);
    for (const watcher of watchers) watcher.close();
    check();
    if (replaced.size > 0) writeAtomic(watchFile(project), JSON.stringify({ ...watched, doubted: [...replaced] }));
    else filesToReview(project);
  };
}
