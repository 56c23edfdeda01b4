import { lstatSync, watch, type FSWatcher } from 'node:fs';
import { dirname, join } from 'node:path';
import { unlessMissing } from '../common/files.js';

/**
 * When the host renames a new file over a masked one, as many editors do to save, the kernel drops the mask.
 * Calls `onUnmasked` once for each such path, and returns the function that stops watching.
 */
export function watchMasks(project: string, paths: string[], onUnmasked: (path: string) => void): () => void {
  const inodeOf = (path: string): number | undefined => unlessMissing(() => lstatSync(join(project, path)).ino);
  const inodes = new Map(paths.map((path) => [path, inodeOf(path)]));
  function check(): void {
    for (const [path, inode] of inodes) {
      const now = inodeOf(path);
      // A freed inode's number can be given to the next file.
      if (now === undefined) inodes.set(path, undefined);
      if (now === undefined || now === inode) continue;
      inodes.delete(path);
      onUnmasked(path);
    }
  }
  const directories = new Set(paths.map((path) => dirname(join(project, path))));
  const watchers: FSWatcher[] = [...directories].map((directory) =>
    watch(directory, { persistent: false }, (event) => event === 'rename' && check()),
  );
  return () => watchers.forEach((watcher) => watcher.close());
}
