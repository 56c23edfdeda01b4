import { existsSync, realpathSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import type { Context } from '../classifier/context.js';
import { lazyModel } from '../classifier/model/model.js';
import type { Host } from '../host/host.js';
import { findProject } from '../state/find-project.js';
import { loadSettings } from './load.js';

export interface GuardOptions {
  /** Where the command would run. It need not exist. */
  cwd?: string;
  inside?: boolean;
  untrusted?: boolean;
  policyFiles?: readonly string[];
  /** Overrides the `model` setting. */
  model?: boolean;
}

const model = lazyModel();

/** A directory that is not there yet still belongs to the checkout around it, and has its rules. */
function locate(given: string): { cwd: string; project: string } {
  let existing = given;
  while (!existsSync(existing)) existing = dirname(existing);
  const cwd = join(realpathSync.native(existing), relative(existing, given));
  const project = findProject(existing);
  return { cwd, project: existing === given || existsSync(join(project, '.git')) ? project : cwd };
}

/** The classifier's context for a call from outside any session. Cheap enough to make for every call. */
export async function classifierContext(
  host: Host,
  options: GuardOptions = {},
): Promise<Context & { notices: string[] }> {
  const { inside = false, untrusted, policyFiles } = options;
  const { cwd, project } = locate(resolve(options.cwd ?? '.'));
  const { settings, policy, notices } = await loadSettings({
    host,
    project,
    policyFiles,
    flags: { model: options.model },
  });
  return {
    cwd,
    project,
    home: host.home,
    inside,
    env: host.env,
    untrusted,
    policy,
    model: settings.model ? model : () => undefined,
    notices,
  };
}
