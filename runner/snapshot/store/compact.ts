// Makes a store smaller. Git only writes, and we delete: a git that outlives a killed `sandbox` holds no lock.
import { readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { flushToDisk } from '../../common/files.js';
import { git } from '../../git/host/run.js';
import { mendPacks } from './damage.js';
import { objectsInIndex } from './pack-index.js';
import { hasReaders, makeReaderDirectory } from './readers.js';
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

/** Packs all that is not in `kept`, as files named `DRAFT-HASH.pack`. Returns the hashes. */
async function writePacks(store: Store, draft: string, options: string[], kept: readonly string[]): Promise<string[]> {
  const args = ['pack-objects', '-q', '--all', '--non-empty', '--delta-base-offset', '--max-pack-size=1g', ...options];
  const keeps = kept.map((name) => `--keep-pack=${name}.pack`);
  const written = await git([...args, ...keeps, draft], { ...store.git, config: PACKING });
  return written.split('\n').filter(Boolean);
}

/** Moves the drafts into the store, and returns their names there. What they replace may then be removed. */
function installPacks(store: Store, draft: string, hashes: readonly string[]): string[] {
  for (const hash of hashes) {
    for (const ending of ['pack', 'idx'])
      renameSync(`${draft}-${hash}.${ending}`, store.file('objects/pack', `pack-${hash}.${ending}`));
  }
  flushToDisk(store.file('objects/pack'));
  store.nextGeneration();
  return hashes.map((hash) => `pack-${hash}`);
}

/** Removes every other file in the directory of packs, git's own drafts included. */
function removePacksBut(store: Store, kept: readonly string[]): void {
  const unwanted = readdirSync(store.file('objects/pack')).filter((name) => !kept.includes(name.replace(/\.\w+$/, '')));
  // Git sees a pack for as long as it has an index, so those go first.
  for (const name of [...unwanted.filter((one) => one.endsWith('.idx')), ...unwanted])
    rmSync(store.file('objects/pack', name), { force: true });
}

function looseDirectories(store: Store): string[] {
  return readdirSync(store.file('objects')).filter((name) => name.length === 2);
}

function looseObjects(store: Store): string[] {
  return looseDirectories(store).flatMap((start) =>
    readdirSync(store.file('objects', start)).map((end) => start + end),
  );
}

/**
 * Under the store's lock. Rewrites its objects as fewer packs, without those that no checkpoint holds, and leaves the
 * packs in `keep` as they are. False when it did nothing, because the store has a reader.
 */
export async function compact(store: Store, effort: Effort, keep: readonly string[] = []): Promise<boolean> {
  if (hasReaders(store)) return false;
  await mendPacks(store);
  const kept = store.packs().filter((name) => keep.includes(name));
  const draft = store.temporary(`compact-${process.pid}`);
  const hashes = await writePacks(store, draft, EFFORTS[effort], kept).catch((error: unknown) => {
    // On a full disk, git's own draft takes the last of the room.
    removePacksBut(store, store.packs());
    throw error;
  });
  removePacksBut(store, [...kept, ...installPacks(store, draft, hashes)]);
  for (const name of looseDirectories(store)) rmSync(store.file('objects', name), { recursive: true });
  return true;
}

/**
 * Turns all but the packs in `keep` into deltas, and takes the lock only to begin and to end. It drops no object,
 * since a checkpoint that is taken meanwhile may count on any of them.
 */
export async function packAsDeltas(store: Store, keep: readonly string[]): Promise<void> {
  const { directory, generation, packs, loose } = await store.locked(async () => {
    await mendPacks(store);
    const before = { generation: store.generation(), packs: store.packs(), loose: looseObjects(store) };
    return { ...before, directory: makeReaderDirectory(store) };
  });
  const draft = join(directory, 'draft');
  const kept = packs.filter((name) => keep.includes(name));
  try {
    const options = [...EFFORTS.deltas, '--keep-unreachable', '--pack-loose-unreachable'];
    const hashes = await writePacks(store, draft, options, kept);
    await store.locked(async () => {
      // Another session has done the same meanwhile, and may have removed a pack that we left out.
      if (store.generation() !== generation) return;
      const written = installPacks(store, draft, hashes);
      const replaced = packs.filter((name) => !kept.includes(name) && !written.includes(name));
      for (const name of replaced) {
        for (const ending of ['idx', 'pack']) rmSync(store.file('objects/pack', `${name}.${ending}`), { force: true });
      }
      for (const oid of loose) rmSync(store.looseFile(oid), { force: true });
    });
  } catch (error) {
    // On a full disk, git's own draft takes the last of the room.
    for (const name of readdirSync(store.file('objects/pack')))
      if (name.startsWith('tmp_')) rmSync(store.file('objects/pack', name), { force: true });
    throw error;
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}

/** Under the store's lock. Removes the loose objects and the whole packs that no checkpoint holds, which takes no room. */
export async function removeUnneeded(store: Store): Promise<void> {
  if (hasReaders(store)) return;
  const needed = new Set((await git(['rev-list', '--objects', '--no-object-names', '--all'], store.git)).split('\n'));
  const isNeeded = (pack: string): boolean =>
    objectsInIndex(readFileSync(store.file('objects/pack', `${pack}.idx`))).some((oid) => needed.has(oid));
  store.nextGeneration();
  removePacksBut(store, store.packs().filter(isNeeded));
  for (const oid of looseObjects(store)) if (!needed.has(oid)) rmSync(store.looseFile(oid));
}
