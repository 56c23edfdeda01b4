import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { DEFAULT_SETTINGS } from '../../runner/config/values.js';
import { startCheckpoints } from '../../runner/session/checkpoints.js';
import { Store } from '../../runner/snapshot/store/store.js';
import { saveSession } from '../../runner/state/sessions.js';
import { workspace } from '../support/cli.js';
import { containerFor, newRecord } from '../support/container.js';

export const CACHE_TAG = 'Signature: 8a477f597d28d172789f06886806bc55\n';

export const many = (amount, name) =>
  Object.fromEntries(Array.from({ length: amount }, (_, i) => [name(i), `file ${i}\n`]));

/** Every path with its mode and content, read with none of the product's code. Names are bytes, as latin1. */
export function inventory(root, { skip = ['.git'] } = {}) {
  const found = {};
  const visit = (path) => {
    const file = Buffer.concat([Buffer.from(root), Buffer.from(`/${path}`, 'latin1')]);
    const stats = lstatSync(file);
    const content = stats.isSymbolicLink() ? readlinkSync(file, 'buffer') : stats.isFile() ? readFileSync(file) : '';
    found[`/${path}`] = `${stats.mode.toString(8)} ${createHash('md5').update(content).digest('hex')}`;
    if (!stats.isDirectory()) return;
    const paths = readdirSync(file, 'latin1').map((name) => (path ? `${path}/${name}` : name));
    paths.filter((one) => !skip.includes(one)).forEach(visit);
  };
  visit('');
  return found;
}

/** A workspace whose sessions are opened in this process. Between `begin` and `end`, the test plays the agent itself. */
export function project(files = {}, options = {}) {
  const space = workspace(files, options);
  for (const name of ['HOME', 'SANDBOX_HOME']) vi.stubEnv(name, space.env[name]);
  onTestFinished(() => void vi.unstubAllEnvs());
  const notices = [];
  const reporter = { notice: (line) => notices.push(line), progress() {} };

  async function begin(settings = {}, fields = {}) {
    const record = await newRecord(space.project, fields);
    const checkpoints = startCheckpoints({ record, settings: { ...DEFAULT_SETTINGS, ...settings }, reporter });
    const end = async () => {
      const changes = await checkpoints.finish();
      saveSession(Object.assign(record, { endedAt: record.startedAt, exitCode: 0 }));
      return changes;
    };
    return { record, checkpoints, survey: await checkpoints.first, end };
  }

  const sh = (script, cwd = space.project) =>
    execFileSync('bash', ['-ec', script], { cwd, env: space.env, encoding: 'utf8', stdio: 'pipe' }).trimEnd();

  /** A whole session, in whose container `script` runs. */
  async function session(script, settings = {}, fields: any = {}) {
    const started = await begin(settings, fields);
    const { record, survey } = started;
    const container = await containerFor(record, { home: space.home, env: {}, survey, reporter, settings });
    await container.run(script);
    await container.finish();
    return { ...started, changes: await started.end() };
  }

  /** The same, for a script that does what only the host can, as a user might while a session runs. */
  async function sessionOnHost(script, settings = {}, fields: any = {}) {
    const started = await begin(settings, fields);
    sh(script, fields.project);
    return { ...started, changes: await started.end() };
  }

  const path = (name) => join(space.project, name);
  const store = () => new Store(space.project).path;
  const read = (name) => readFileSync(path(name), 'utf8');
  return {
    ...space,
    notices,
    begin,
    session,
    sessionOnHost,
    sh,
    path,
    read,
    store,
    inventory: () => inventory(space.project),
  };
}
