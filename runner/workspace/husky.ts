// `.husky` is read-only, yet each `npm install` rewrites `.husky/_`, where git finds the hooks. So that part is a copy.
import { cpSync, lchownSync, lstatSync, readdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { unlessMissing } from '../common/files.js';
import { bind, type Mount } from '../common/mount.js';
import { isRoot } from '../host/host.js';
import { sessionDirectory } from '../state/sessions.js';
import type { Workspace } from '../state/workspace.js';

export interface Husky {
  mounts: Mount[];
  env: Record<string, string>;
}

export function prepareHusky(
  session: string,
  workspace: Workspace,
  autorun: readonly string[],
  canMount: boolean,
): Husky {
  const directories = autorun.filter((path) => basename(path) === '.husky');
  const mounts = directories.flatMap((path, index): Mount[] => {
    const original = join(workspace.hostPath, path, '_');
    const stats = canMount && unlessMissing(() => lstatSync(original));
    if (!stats || !stats.isDirectory()) return [];
    const source = join(sessionDirectory(session, 'husky'), String(index));
    rmSync(source, { recursive: true, force: true });
    cpSync(original, source, { recursive: true, verbatimSymlinks: true });
    if (isRoot()) for (const name of ['', ...readdirSync(source)]) lchownSync(join(source, name), stats.uid, stats.gid);
    return [bind(source, join(workspace.insidePath, path, '_'), { writable: true })];
  });
  // With no `_` there is no hook to run, and husky's install step could only fail.
  return { mounts, env: directories.length > 0 && mounts.length === 0 ? { HUSKY: '0' } : {} };
}
