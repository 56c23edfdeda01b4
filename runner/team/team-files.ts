// The files that decide what the team environment is. An agent may neither change nor create one.
import { realpathSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { SandboxError } from '../common/errors.js';
import { isWithin, unlessMissing, statOf } from '../common/files.js';
import { bind, type Bind } from '../common/mount.js';
import { printable } from '../common/text.js';
import { includedBy, readComposeFile } from './compose-file.js';

/** In the order in which Compose looks for them. */
const COMPOSE_FILES = ['compose.yaml', 'compose.yml', 'docker-compose.yml', 'docker-compose.yaml'];
export const OVERRIDE_FILES = [
  'compose.override.yml',
  'compose.override.yaml',
  'docker-compose.override.yml',
  'docker-compose.override.yaml',
];
/** Where `init --compose` puts the image's sources. */
export const IMAGE_DIRECTORY = '.sandbox';
/** Where the image's sources are in sandbox's own repository. */
const TOP_LEVEL_IMAGE = ['Dockerfile', '.dockerignore', 'images'];
/** Compose reads its variables from here. */
export const ENV_FILE = '.env';

export function composeFileName(project: string): string {
  return COMPOSE_FILES.find((name) => statOf(join(project, name))) ?? 'compose.yaml';
}

/** The files that Compose looks for, and those that they include, as absolute paths. Some are absent. */
export function composeFiles(project: string): string[] {
  const paths = new Set([...COMPOSE_FILES, ...OVERRIDE_FILES].map((name) => join(project, name)));
  for (const path of paths) {
    const included = includedBy(path).map((name) => resolve(dirname(path), name));
    for (const other of included) if (isWithin(other, project)) paths.add(other);
  }
  return [...paths];
}

/** Every file that decides the environment, as an absolute path. Some are absent. */
export function teamFiles(project: string, settingsFiles: string[]): string[] {
  const { services } = readComposeFile(join(project, composeFileName(project))).content;
  const image = services?.keeper?.build?.context === '.' ? TOP_LEVEL_IMAGE : [IMAGE_DIRECTORY];
  const others = [...image, ENV_FILE].map((name) => join(project, name));
  return [...new Set([...composeFiles(project), ...settingsFiles, ...others])].filter((path) =>
    isWithin(path, project),
  );
}

/** Each that exists is read-only. The directories above it are mounted too, or renaming one would free its path. */
export function teamMounts(project: string, paths: string[]): Bind[] {
  const present = paths.filter(statOf);
  const above = new Set<string>();
  for (const path of present) {
    if (unlessMissing(() => realpathSync(path)) !== path) {
      const name = printable(relative(project, path));
      throw new SandboxError(`${name} is reached by a symlink, which cannot be protected. Put the file itself there.`);
    }
    for (let parent = dirname(path); parent !== project; parent = dirname(parent)) above.add(parent);
  }
  const pinned = [...above].filter((directory) => !present.some((path) => isWithin(directory, path)));
  return [...pinned, ...present].map((path) => bind(path, path, { writable: pinned.includes(path) }));
}
