// Rewrites a locked store's objects as fewer packs, without those that no checkpoint holds.
import { readdirSync, renameSync, rmSync } from 'node:fs';
import { flushToDisk } from '../../common/files.js';
import { git } from '../../git/host/run.js';
import { hasReaders } from './readers.js';
import type { Store } from './store.js';

const EFFORTS = {
  copy: ['--window=0', '--compression=0'],
  /** Stores each version of a file as its difference from the next. */
  deltas: ['--window=3', '--compression=1'],
  compress: ['--no-reuse-object'],
};
export type Effort = keyof typeof EFFORTS;

const PACKING = {
  'pack.windowMemory': '256m',
  'pack.threads': '2',
  'pack.deltaCacheSize': '32m',
  'pack.writeReverseIndex': 'false',
  'core.bigFileThreshold': '64m',
};

/** Leaves the packs in `keep` as they are. False when it has to wait for a `diff` that is being read. */
export async function compact(store: Store, effort: Effort, keep: readonly string[] = []): Promise<boolean> {
  if (hasReaders(store)) return false;
  const kept = store.packs().filter((name) => keep.includes(name));
  // Git only writes, and we delete: a git that outlives a killed `sandbox` holds no lock.
  const draft = store.temporary(`compact-${process.pid}`);
  const args = ['pack-objects', '-q', '--all', '--non-empty', '--delta-base-offset', '--max-pack-size=1g'];
  try {
    const written = await git([...args, ...EFFORTS[effort], ...kept.map((name) => `--keep-pack=${name}.pack`), draft], {
      ...store.git,
      config: PACKING,
    });
    for (const hash of written.split('\n').filter(Boolean)) {
      for (const ending of ['pack', 'idx'])
        renameSync(`${draft}-${hash}.${ending}`, store.file('objects/pack', `pack-${hash}.${ending}`));
      kept.push(`pack-${hash}`);
    }
  } catch (error) {
    // On a full disk, git's own draft takes the last of the room.
    removePacksBut(store, store.packs());
    throw error;
  }
  flushToDisk(store.file('objects/pack'));
  store.nextGeneration();
  removePacksBut(store, kept);
  for (const name of readdirSync(store.file('objects')))
    if (name.length === 2) rmSync(store.file('objects', name), { recursive: true });
  return true;
}

function removePacksBut(store: Store, kept: readonly string[]): void {
  const unwanted = readdirSync(store.file('objects/pack')).filter((name) => !kept.includes(name.replace(/\.\w+$/, '')));
  // Git sees a pack for as long as it has an index, so those go first.
  for (const name of [...unwanted.filter((one) => one.endsWith('.idx')), ...unwanted])
    rmSync(store.file('objects/pack', name), { force: true });
}
