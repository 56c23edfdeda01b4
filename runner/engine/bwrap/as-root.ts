// Root inside has no capabilities, but it is still the owner of the kernel's own files.
import { spawnSync } from 'node:child_process';
import { chmodSync, closeSync, existsSync, lstatSync, openSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../common/debug.js';
import { stateDirectory } from '../../state/home.js';

const DEVICES = ['null', 'zero', 'full', 'random', 'urandom', 'tty'];

/**
 * bwrap binds the host's own device nodes, which root owns: a `chmod` inside would break the machine's /dev/null.
 * So root gets copies, where it can make them.
 */
function deviceCopies(): string[] {
  const directory = stateDirectory('engine', 'dev');
  const missing = DEVICES.filter((name) => !existsSync(join(directory, name)));
  if (missing.length > 0) spawnSync('/bin/cp', ['-Rn', ...missing.map((name) => `/dev/${name}`), directory]);
  const copies = attempt('root may not make devices here', () => {
    for (const name of DEVICES) chmodSync(join(directory, name), 0o666);
    // Fails on a file system that is mounted nodev.
    closeSync(openSync(join(directory, 'null'), 'r'));
    return DEVICES.flatMap((name) => ['--dev-bind', join(directory, name), `/dev/${name}`]);
  });
  return copies ?? [];
}

/** bwrap leaves /proc/sys writable, and through `core_pattern` there root can have the host run any program. */
function kernelSettings(): string[] {
  const shared = readdirSync('/proc').filter((name) => !/^\d/.test(name));
  return shared.flatMap((name) => {
    const stats = lstatSync(`/proc/${name}`);
    const isSetting = stats.isDirectory() || (stats.isFile() && (stats.mode & 0o200) !== 0);
    return isSetting ? ['--ro-bind', `/proc/${name}`, `/proc/${name}`] : [];
  });
}

export function rootArguments(): string[] {
  return [...kernelSettings(), ...deviceCopies()];
}
