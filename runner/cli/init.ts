import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { writeAtomic } from '../common/files.js';
import { packageFile } from '../common/package-files.js';
import { printable } from '../common/text.js';
import {
  namedPaths,
  projectSettingsFiles,
  readLayer,
  SCHEMA_NAME,
  SETTINGS_NAME,
  userSettingsPath,
} from '../config/layers.js';
import { valuesOf } from '../config/values.js';
import { readHost, type Host } from '../host/host.js';
import { findProject } from '../state/find-project.js';
import { defineVerb } from './support/define-verb.js';
import { say } from './support/output.js';

function writeSettings(path: string): void {
  mkdirSync(dirname(path), { recursive: true });
  // Beside the file, so that its reference holds on a teammate's machine too.
  writeAtomic(join(dirname(path), SCHEMA_NAME), readFileSync(packageFile('dist', SCHEMA_NAME)), 0o644);
  if (existsSync(path))
    return say(`${printable(path)} is already there, and is unchanged. ${SCHEMA_NAME} is up to date.`);
  writeFileSync(path, readFileSync(packageFile('dist', SETTINGS_NAME)), { flag: 'wx' });
  say(`wrote ${printable(path)}, and ${SCHEMA_NAME} for your editor.`);
}

async function addTeamEnvironment(host: Host, project: string): Promise<void> {
  const path = join(project, SETTINGS_NAME);
  const layer = await readLayer(host, path);
  const { initCompose } = await import('../team/init/init.js');
  const lines = await initCompose(project, {
    sharedFiles: [path, ...(layer ? namedPaths(layer) : [])],
    allFiles: (await projectSettingsFiles(host, project)).all,
    limits: layer ? valuesOf(layer) : {},
  });
  for (const line of lines) say(line);
}

export const main = defineVerb({
  command: 'init',
  options: (parser) =>
    parser.options({
      user: { type: 'boolean', describe: 'Write your own settings, for all projects' },
      compose: {
        type: 'boolean',
        conflicts: 'user',
        describe: "Also add the team environment to the project's Compose file",
      },
    }),
  async run({ user, compose }) {
    const project = findProject(process.cwd());
    const host = readHost();
    writeSettings(user ? userSettingsPath(host) : join(project, SETTINGS_NAME));
    if (compose) await addTeamEnvironment(host, project);
  },
});
