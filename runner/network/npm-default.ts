import { execFile } from 'node:child_process';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { readText, writeCache } from '../common/files.js';
import { findProgram, searchPath } from '../engine/programs.js';
import { stateDirectory } from '../state/home.js';
import { parseHttpUrl } from './endpoint.js';

const PATIENCE_MS = 20_000;

async function askNpm(directory: string, project: string | undefined): Promise<string> {
  const npm = findProgram('npm', project, [dirname(process.execPath), ...searchPath()]);
  if (!npm) return '';
  // With no variable and no file of the user's or the project's, which would name a registry of their own.
  const options = {
    cwd: '/',
    env: { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: directory },
    timeout: PATIENCE_MS,
  };
  return promisify(execFile)(npm, ['config', 'get', 'registry', '--no-update-notifier'], options).then(
    ({ stdout }) => stdout,
    () => '',
  );
}

/** The host that the user's npm goes to when nothing names another. npm is slow to start, so it is asked once. */
export async function npmDefaultHost(project?: string): Promise<string[]> {
  const directory = stateDirectory('npm');
  const file = join(directory, 'registry');
  const known = parseHttpUrl(readText(file)?.trim() ?? '');
  const url = known ?? parseHttpUrl((await askNpm(directory, project)).trim());
  if (url && known === undefined) writeCache(file, url.origin);
  return url ? [url.hostname] : [];
}
