import { existsSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { SandboxError } from '../common/errors.js';
import { packageFile } from '../common/package-files.js';
import { RUNTIME_DIRECTORY } from '../container/contract.js';

/** What follows `node` to start the supervisor. */
export const SUPERVISOR_ARGUMENTS = [`${RUNTIME_DIRECTORY}/dist/sandbox.cjs`, 'supervise'];

/** Where a package that `from` depends on is installed. */
export function installedPackage(name: string, from = packageFile()): string {
  const candidates = createRequire(join(from, 'package.json')).resolve.paths(name) ?? [];
  const found = candidates.map((directory) => join(directory, name)).find((directory) => existsSync(directory));
  if (!found) throw new SandboxError(`the package ${name} is missing. Install sandbox again, with optional packages.`);
  return realpathSync.native(found);
}

export function koffiAddonPackage(architecture: string): string {
  return `@koromix/koffi-linux-${architecture}`;
}

/** The supervisor's files: each path under `RUNTIME_DIRECTORY`, and where it is on the host. */
export function runtimeFiles(architecture: string = process.arch, koffiAddon?: string): Record<string, string> {
  const koffi = installedPackage('koffi');
  const addon = koffiAddonPackage(architecture);
  return {
    dist: packageFile('dist'),
    'package.json': packageFile('package.json'),
    'node_modules/koffi': koffi,
    [`node_modules/${addon}`]: koffiAddon ?? installedPackage(addon, koffi),
  };
}
