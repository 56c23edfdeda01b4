// The keeper service's own process. Sessions run beside it, from `docker compose exec keeper sandbox run`.
import { existsSync, mkdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SandboxError } from '../common/errors.js';
import type { Toolchain } from '../container/contract.js';
import { git } from '../git/host/run.js';
import type { Host } from '../host/host.js';
import { projectDirectory } from '../state/projects.js';
import { listLiveSessions } from '../state/sessions.js';
import { filesToReview } from './file-watch.js';
import { TEAM } from './paths.js';

export const UP = 'docker compose up --detach --wait';

/** Whom both services run as. It must be the project's owner, or files would get the wrong owner or not be writable. */
export function teamUser(host: Host): Toolchain['user'] {
  const { uid, gid } = statSync(TEAM.project);
  if (uid === host.uid) return { uid, gid: host.gid };
  throw new SandboxError(
    `the project belongs to uid ${uid}, and this runs as ${host.uid}. Run: SANDBOX_USER=${uid}:${gid} ${UP}`,
  );
}

/** The keeper has none of the teammate's own files, so their name and email come in by the environment. */
async function writeGitAuthor({ env }: Host): Promise<void> {
  const file = join(TEAM.home, '.gitconfig');
  mkdirSync(TEAM.home, { recursive: true });
  writeFileSync(file, '');
  for (const key of ['name', 'email']) {
    const value = env[`GIT_AUTHOR_${key.toUpperCase()}`];
    if (value) await git(['config', '--file', file, '--', `user.${key}`, value], { cwd: '/' });
  }
}

export async function prepareKeeper(host: Host): Promise<void> {
  teamUser(host);
  const home = join(projectDirectory(TEAM.project), 'home');
  if (!existsSync(home)) symlinkSync(TEAM.volumes.home, home);
  await writeGitAuthor(host);
  // Records what a killed session may have changed, so that the user's own later edits are not blamed on it.
  if (listLiveSessions().length === 0) filesToReview(TEAM.project);
}

/** A URL of the keeper's server as the teammate's browser must give it: with the port that Compose publishes. */
export function publishedUrl({ env }: Host, url: string): string {
  const published = new URL(url);
  if (env.SANDBOX_PORT) published.port = env.SANDBOX_PORT;
  return published.href;
}
