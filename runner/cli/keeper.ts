// The keeper service's own process. Sessions run beside it, from `docker compose exec keeper sandbox run`.
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SandboxError } from '../common/errors.js';
import { builtInEngine } from '../engine/table.js';
import { TEAM } from '../team/paths.js';
import { teamUser } from '../team/engine.js';
import { doubtedFiles } from '../team/file-watch.js';
import { git } from '../git/host/run.js';
import { recoverImports } from '../git/import/recover.js';
import { readHost } from '../host/host.js';
import { startServer } from '../server/server.js';
import type { SessionState } from '../session/api/interface.js';
import * as sessions from '../session/api/sessions.js';
import { projectDirectory } from '../state/projects.js';
import type { Main } from './support/define-verb.js';
import { stderrReporter } from './support/output.js';

/** The keeper has none of the teammate's own files, so their name comes in by the environment. */
async function adoptIdentity(): Promise<void> {
  const file = join(TEAM.home, '.gitconfig');
  mkdirSync(TEAM.home, { recursive: true });
  writeFileSync(file, '');
  for (const key of ['name', 'email']) {
    const value = readHost().env[`GIT_AUTHOR_${key.toUpperCase()}`];
    if (value) await git(['config', '--file', file, '--', `user.${key}`, value], { cwd: '/' });
  }
}

async function running(): Promise<SessionState[]> {
  return (await sessions.list()).filter(({ state }) => state === 'running');
}

export const main: Main = async () => {
  if (builtInEngine() !== 'compose')
    throw new SandboxError('`keeper` runs only as a service. `sandbox init --compose` writes it.');
  const stopped = new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
  const reporter = stderrReporter();
  teamUser();
  const home = join(projectDirectory(TEAM.project), 'home');
  if (!existsSync(home)) symlinkSync(TEAM.volumes.home, home);
  await adoptIdentity();
  // After a kill, settled now: what the user changes from here on is their own.
  if ((await running()).length === 0) doubtedFiles(TEAM.project);
  await recoverImports(reporter);
  const server = await startServer({ bind: '0.0.0.0', reporter });
  const port = readHost().env.SANDBOX_PORT || new URL(server.url).port;
  console.log(`Dashboard  ${Object.assign(new URL(server.dashboard), { port })}`);
  await stopped;
  await Promise.allSettled((await running()).map((session) => sessions.stop(session, reporter)));
  await server.close();
  return 0;
};
