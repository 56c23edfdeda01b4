// Objects come in as a push would bring them: packed, hashed anew, checked, and held in quarantine until complete.
import { createReadStream, createWriteStream, linkSync, lstatSync, mkdirSync, unlinkSync } from 'node:fs';
import { chmod, mkdir, open, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { hasCode } from '../../common/errors.js';
import { projectKey } from '../../state/projects.js';
import { GitFiles } from '../files/git-files.js';
import { HostRepository, type CommandOptions } from '../host/repository.js';
import { gitExit, gitFailure } from '../host/run.js';
import type { Mirror } from '../mirror/mirror.js';
import { isObjectId } from '../files/refs.js';
import { isolateFailures } from '../host/isolate-failures.js';

/** Git's own `transfer.unpackLimit`. */
const UNPACK_LIMIT = 100;
const LINKS_A_TURN = 200;
/** Harmless slips of old tools, found in the history of many real projects. */
const TOLERATED = [
  'zeroPaddedFilemode',
  'badTimezone',
  'missingSpaceBeforeDate',
  'zeroPaddedDate',
  'missingEmail',
  'badEmail',
];
const STRICT = `--strict=${TOLERATED.map((name) => `${name}=ignore`).join(',')}`;

const lines = (items: readonly string[]): string => items.map((item) => `${item}\n`).join('');

/** False where a hard link cannot be made. */
function link(source: string, target: string): boolean {
  try {
    linkSync(source, target);
  } catch (error) {
    if (hasCode(error, 'EXDEV', 'EPERM', 'ENOTSUP')) return false;
    throw error;
  }
  if (!lstatSync(target).isFile()) unlinkSync(target);
  return true;
}

/** Gathers the private object files, and nothing else, in a directory that the agent cannot reach. */
async function stage(objects: GitFiles, staging: string): Promise<void> {
  mkdirSync(staging, { recursive: true });
  for (const { name: directory } of objects.list()) {
    if (!/^([0-9a-f]{2}|pack)$/.test(directory)) continue;
    const wanted = directory === 'pack' ? /^[\w-]+\.(pack|idx)$/ : /^[0-9a-f]{38,62}$/;
    const staged = new Set(
      GitFiles.trusted(staging)
        .list(directory)
        .map(({ name }) => name),
    );
    const fresh = objects
      .list(directory)
      .filter((entry) => entry.isFile() && wanted.test(entry.name) && !staged.has(entry.name));
    if (fresh.length > 0) await mkdir(join(staging, directory), { recursive: true });
    for (const [position, { name }] of fresh.entries()) {
      const target = join(staging, directory, name);
      if (position % LINKS_A_TURN === LINKS_A_TURN - 1) await nextTurn();
      if (objects.enter(directory, (anchor) => link(`${anchor}/${name}`, target)) !== false) continue;
      const fd = objects.open(`${directory}/${name}`);
      if (fd === undefined) continue;
      await pipeline(createReadStream('', { fd }), createWriteStream(join(staging, 'copy')));
      await rename(join(staging, 'copy'), target);
    }
  }
}

/** Moves checked objects into the real store. A pack counts once its index is there, so that goes last. */
async function release(quarantine: string, store: string): Promise<void> {
  const names = (await readdir(quarantine, { recursive: true })).filter((name) => /^(\w\w|pack)\//.test(name));
  for (const name of names.sort((a, b) => Number(a.endsWith('.idx')) - Number(b.endsWith('.idx')))) {
    const made = await mkdir(dirname(join(store, name)), { recursive: true });
    // Git gave its own directory the mode that `core.sharedRepository` asks for.
    if (made) await chmod(made, (await stat(dirname(join(quarantine, name)))).mode);
    await rename(join(quarantine, name), join(store, name));
  }
}

async function receive(pack: string, mirror: Mirror, options: CommandOptions): Promise<void> {
  const file = await open(pack);
  const { buffer: header } = await file.read(Buffer.alloc(12), 0, 12, 0);
  // A partial clone lacks, by design, objects that `--strict` would look for.
  const args = mirror.isPartial
    ? ['index-pack', '--stdin', '--fsck-objects']
    : header.readUInt32BE(8) < UNPACK_LIMIT
      ? ['unpack-objects', '-q', STRICT]
      : ['index-pack', '--stdin', STRICT];
  const child = new HostRepository(mirror).spawn(args, options);
  child.stdout.resume();
  // When git stops reading, its status says why.
  const [{ status, stderr }] = await Promise.all([
    gitExit(child),
    pipeline(file.createReadStream(), child.stdin).catch(() => {}),
  ]);
  if (status !== 0) throw gitFailure(args, mirror.gitDirectory, stderr);
}

/** `git gc` clears a directory of this name too. */
const quarantinePrefix = ({ scratch }: Mirror): string => `tmp_objdir-sandbox-${projectKey(scratch)}-`;

/** Removes what an import that was killed left in the real repository. */
export async function clearQuarantine(mirror: Mirror): Promise<void> {
  const store = GitFiles.trusted(mirror.commonDirectory).at('objects');
  for (const { name } of store.list())
    if (name.startsWith(quarantinePrefix(mirror)))
      await rm(join(store.path, name), { recursive: true, force: true, maxRetries: 3 });
}

export interface Wanted {
  /** Objects that a ref, the stash or the index is about to name. */
  tips: readonly string[];
  /** Ids met in a reflog or in the notes of a rebase, which may name nothing. */
  mentioned: readonly string[];
  /** Commits that the host has, where the walk can stop. */
  known: readonly string[];
}

/** Brings the wanted objects and all that they lead to into the real repository. Returns the refused, with why. */
export async function importObjects(mirror: Mirror, inside: GitFiles, wanted: Wanted): Promise<Map<string, string>> {
  const store = join(mirror.commonDirectory, 'objects');
  const length = mirror.hash === 'sha1' ? 40 : 64;
  const candidates = [...new Set([...wanted.tips, ...wanted.mentioned])].filter((id) => id.length === length);
  if (candidates.length === 0) return new Map();
  const host = GitFiles.trusted(mirror.commonDirectory);
  const idsIn = (files: GitFiles): string[] => files.text('shallow')?.split('\n').filter(isObjectId) ?? [];
  const cuts = idsIn(inside);
  const repository = new HostRepository(mirror);
  const absent = async (ids: string[], options: CommandOptions): Promise<string[]> => [
    ...(await repository.missing(ids, options)),
  ];
  const lacking = await repository.missing([...candidates, ...cuts, ...wanted.known]);
  if (!candidates.some((id) => lacking.has(id))) return new Map();

  const staging = join(mirror.scratch, 'objects');
  const quarantine = join(store, quarantinePrefix(mirror) + process.pid);
  // A shallow fetch may cut only history that the host does not have.
  const newCuts = cuts.filter((id) => lacking.has(id));
  const shallow = join(mirror.scratch, 'shallow');
  await stage(inside.at('objects'), staging);
  if (newCuts.length > 0) await writeFile(shallow, lines([...idsIn(host), ...newCuts]));
  const using = (objects: string, input?: string): CommandOptions => ({
    input,
    env: {
      GIT_OBJECT_DIRECTORY: objects,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: `"${store.replace(/["\\]/g, '\\$&')}"`,
      ...(newCuts.length > 0 && { GIT_SHALLOW_FILE: shallow }),
    },
  });
  const tips = new Set(wanted.tips);
  const nowhere = new Set(
    await absent(
      candidates.filter((id) => lacking.has(id) && !tips.has(id)),
      using(staging),
    ),
  );
  const stops = wanted.known.filter((id) => !lacking.has(id)).map((id) => `^${id}`);
  const missing = mirror.isPartial ? ['--missing=allow-promisor'] : [];

  return isolateFailures(
    candidates.filter((id) => lacking.has(id) && !nowhere.has(id)),
    async (ids) => {
      const walk = lines([...ids, ...stops]);
      const pack = join(mirror.scratch, 'incoming.pack');
      try {
        const args = [
          'pack-objects',
          '--revs',
          '--local',
          '--stdout',
          '-q',
          '--delta-base-offset',
          '--window=0',
          ...missing,
        ];
        const child = repository.spawn(args, using(staging, walk));
        const [{ status, stderr }] = await Promise.all([
          gitExit(child),
          pipeline(child.stdout, createWriteStream(pack)),
        ]);
        if (status !== 0) throw gitFailure(args, mirror.gitDirectory, stderr);
        await mkdir(join(quarantine, 'pack'), { recursive: true });
        await receive(pack, mirror, using(quarantine));
        await repository.run(['rev-list', '--objects', '--quiet', ...missing, '--stdin'], using(quarantine, walk));
        const unused = await absent(newCuts, using(quarantine));
        const used = newCuts.filter((id) => !unused.includes(id));
        if (used.length > 0) host.write('shallow', lines([...new Set([...idsIn(host), ...used])]));
        await release(quarantine, store);
      } finally {
        await Promise.all([rm(quarantine, { recursive: true, force: true }), rm(pack, { force: true })]);
      }
    },
  );
}
