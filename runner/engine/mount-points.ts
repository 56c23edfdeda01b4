import { lstatSync, mkdirSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { SandboxError } from '../common/errors.js';
import { isWithin } from '../common/files.js';
import type { Bind, Mount } from '../common/mount.js';
import { printable } from '../common/text.js';

function makeMountPoint({ source, target }: Bind, names: string[], isFile: boolean): void {
  // We may move things aside in the private home, which is mounted at another path than its own, but never in a project.
  const isOurs = source !== target;
  let path = source;
  for (const [index, name] of names.entries()) {
    path = join(path, name);
    const wantsFile = isFile && index === names.length - 1;
    const found = lstatSync(path, { throwIfNoEntry: false });
    if (found && !found.isSymbolicLink() && found.isDirectory() !== wantsFile) continue;
    if (found && !isOurs) {
      const kind = found.isSymbolicLink() ? 'a symbolic link' : `not a ${wantsFile ? 'file' : 'directory'}`;
      throw new SandboxError(`cannot mount on ${printable(path)}: it is ${kind}. Move it away, and run again.`);
    }
    if (found) renameSync(path, `${path}.moved-${Date.now()}`);
    if (wantsFile) writeFileSync(path, '', { flag: 'a' });
    else mkdirSync(path, { recursive: true });
  }
}

/**
 * Makes the mount points that lie in a writable host directory. Left to the engine, they would be made through any
 * link that an earlier session planted there, and by Docker as root.
 */
export function makeMountPoints(mounts: readonly Mount[]): void {
  for (const [index, mount] of mounts.entries()) {
    const parent = mounts.slice(0, index).findLast(({ target }) => isWithin(mount.target, target));
    if (parent?.kind !== 'bind' || !parent.writable || parent.target === mount.target) continue;
    const isFile = mount.kind === 'bind' && !statSync(mount.source).isDirectory();
    makeMountPoint(parent, relative(parent.target, mount.target).split('/'), isFile);
  }
}
