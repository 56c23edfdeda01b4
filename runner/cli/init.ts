import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { writeAtomic } from '../common/files.js';
import { packageFile } from '../common/package-files.js';
import { printable } from '../common/text.js';
import { SCHEMA_NAME, SETTINGS_NAME, userSettingsPath } from '../config/layers.js';
import { readHost } from '../host/host.js';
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
    writeSettings(user ? userSettingsPath(readHost()) : join(project, SETTINGS_NAME));
    if (!compose) return;
    const file = await (await import('../team/init/init.js')).initCompose(project);
    say(`${file} has the keeper and dev services, and .sandbox/ their image. Commit both. Then each teammate runs:`);
    say('  SANDBOX_USER=$(id -u):$(id -g) docker compose up --detach --wait');
    say('  docker compose exec keeper sandbox run -- claude');
  },
});
