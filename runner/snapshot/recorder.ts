import { existsSync, statfsSync, statSync, utimesSync } from 'node:fs';
import { uptime } from 'node:os';
import { join } from 'node:path';
import { SandboxError } from '../common/errors.js';
import type { Reporter } from '../common/reporter.js';
import { Damage } from '../common/stored.js';
import { formatBytes, printable } from '../common/text.js';
import type { Settings } from '../config/settings.js';
import { projectDirectory } from '../state/projects.js';
import type { SessionRecord } from '../state/sessions.js';
import { CheckpointLog, type Checkpoint, type CheckpointKind, type Scope, type Snapshot } from './checkpoint-log.js';
import { findTorn } from './databases/torn.js';
import type { RawPath } from './names.js';
import { captureGit, type CapturedGit } from './repository/capture-git.js';
import { GitComparer } from './repository/compare-git.js';
import { locateSubmodules, locateTop, resolveAll } from './repository/locate.js';
import { pin } from './repository/pins.js';
import { withReader, type ObjectReader } from './store/object-reader.js';
import { ObjectWriter } from './store/object-writer.js';
import { Store, storeOwner } from './store/store.js';
import { encodeTree } from './store/tree-format.js';
import { surveyOf, type Survey } from './survey.js';
import { chooseOversize, fittingFileSize, pendingSizes } from './walk/budget.js';
import { Directory } from './walk/directory.js';
import { folderAt, type Folder } from './walk/folder.js';
import { findShared, unshare } from './walk/hard-links.js';
import { save } from './walk/save.js';
import { scan, select, type ScanRules } from './walk/scan.js';
import { readStatCache, writeStatCache } from './walk/stat-cache.js';

export interface CaptureOptions {
  /** Look at these paths alone, and not at git. */
  only?: readonly RawPath[];
  /** Directories to save though they say that they are caches. */
  keeps?: (path: RawPath) => boolean;
  /** In place of the session's own limit. */
  maxFileBytes?: number;
}

interface View {
  root: Folder;
  git: CapturedGit;
  torn?: RawPath[];
}

/** Room that we leave on the disk, for trees and for everyone else. */
const RESERVED_BYTES = 4 << 20;
const BYTES_PER_OBJECT = 128;
const PROGRESS_LABEL = 'snapshot';

const sum = (sizes: number[]): number => sizes.reduce((total, size) => total + size + BYTES_PER_OBJECT, 0);

/** Captures one session's project into the store, and records its checkpoints. Use it only under `store.locked`. */
export class Recorder {
  readonly store: Store;
  readonly log: CheckpointLog;
  private readonly cacheFile: string;
  private opening: Folder | undefined;
  /** The latest capture, the latest that a checkpoint holds, and what the stat cache has. */
  private captured: View | undefined;
  private recorded: View | undefined;
  private cached: View | undefined;

  constructor(
    readonly record: SessionRecord,
    private readonly reporter?: Reporter,
  ) {
    this.store = new Store(storeOwner(record));
    this.log = new CheckpointLog(record.id);
    this.cacheFile = join(projectDirectory(record.project), 'stat-cache');
  }

  get start(): Checkpoint {
    const [start] = this.log.read();
    if (start) return start;
    if (existsSync(this.log.file)) {
      const advice = `The session cannot be compared or rolled back until the file is restored. Its files are still in the git repository ${printable(this.store.path)}, under refs/sessions/${this.record.id}.`;
      throw new SandboxError(new Damage(this.log.file, 'it lacks the first checkpoint').describe(advice));
    }
    throw new SandboxError(`session ${this.record.id} ended before its first snapshot, so its command never ran.`);
  }

  private get scope(): Scope {
    return this.start.scope!;
  }

  comparer(reader: ObjectReader): GitComparer {
    return new GitComparer(resolveAll(this.record.project, this.scope.repositories), this.store, reader);
  }

  /** The first checkpoint. `beforeGit` runs once the survey is known, and before the git state is read. */
  async open(settings: Settings, beforeGit: (survey: Survey, scope: Scope) => Promise<void>): Promise<Survey> {
    const { project } = this.record;
    const { maxFileBytes, maxSnapshotBytes: maxBytes } = settings;
    const top = await locateTop(project);
    const oversize = new Set<RawPath>();
    const rules = { repository: top !== undefined, opening: true, maxFileBytes, oversize, keeps: () => false };
    return this.inProject(async (directory) => {
      let root = await scan(directory, rules, (await this.lastView())?.root);
      for (const path of chooseOversize(root, maxBytes)) oversize.add(path);
      if (root.bytes > maxBytes || [...oversize].some((path) => folderAt(root, path)))
        root = await scan(directory, rules, root);
      const needed = sum(pendingSizes(root));
      if (needed > 0 && needed > this.room()) {
        throw new SandboxError(
          `the snapshot needs ${formatBytes(needed)}, and the disk that holds ${this.store.path} has ${formatBytes(this.room())} to spare. Free some space, for example with \`sandbox prune\`, or set SANDBOX_HOME to another disk.`,
        );
      }
      const shared = findShared(root);
      const stillShared = await unshare(directory, shared, this.reporter);
      if (shared.size > 0) root = await scan(directory, rules, root);
      const files = await this.saveFiles(directory, root);
      const survey = await surveyOf(project, root, [...oversize, ...stillShared]);
      const repositories = top ? [top, ...locateSubmodules(project, top, survey.nestedRepositories)] : [];
      const scope = {
        repositories,
        oversize: [...oversize],
        maxFileBytes,
        maxBytes,
        timerSeconds: settings.checkpointSeconds,
      };
      await beforeGit(survey, scope);
      this.opening = root;
      await this.commit(await this.withGit(files, root, scope), 'start', 'start', { scope });
      return survey;
    });
  }

  /** Stores the project as it is now. Nothing keeps the result from `prune` until it is committed. */
  capture({ only, keeps, maxFileBytes }: CaptureOptions = {}): Promise<Snapshot> {
    const { scope } = this;
    const rules: ScanRules = {
      repository: scope.repositories.length > 0,
      opening: false,
      maxFileBytes: maxFileBytes ?? scope.maxFileBytes,
      oversize: new Set(scope.oversize),
      // Otherwise an agent could take a directory out of the snapshot by leaving a tag in it.
      keeps: keeps ?? ((path) => folderAt(this.opening, path)?.cache === false),
    };
    const selection = only && select(only);
    return this.inProject(async (directory) => {
      let root = await scan(directory, rules, (await this.lastView())?.root, selection);
      const sizes = pendingSizes(root);
      const fitting = sizes.length > 0 ? fittingFileSize(sizes, Math.min(scope.maxBytes, this.room())) : Infinity;
      if (fitting < Infinity) root = await scan(directory, { ...rules, maxFileBytes: fitting }, root, selection);
      return this.withGit(await this.saveFiles(directory, root, only), root, only ? undefined : scope);
    });
  }

  /** Makes a checkpoint of the latest capture. */
  async commit(
    snapshot: Snapshot,
    kind: CheckpointKind,
    cause: string,
    more?: Pick<Checkpoint, 'scope' | 'partial' | 'goal' | 'later'>,
  ): Promise<Checkpoint> {
    const last = this.log.read().at(-1);
    if (last && last.git !== snapshot.git) {
      await withReader(this.store, async (reader) => {
        const comparer = this.comparer(reader);
        await pin(this.record.id, await comparer.compare(last.git, snapshot.git), comparer);
      });
    }
    const time = new Date();
    const commit = await this.writing(async (objects) => {
      const parts = { files: snapshot.tree, git: this.captured!.git.tree };
      const tree = await encodeTree(Object.entries(parts).map(([name, oid]) => ({ name, oid, mode: 0o40755 })));
      const author = `sandbox <sandbox@localhost> ${Math.floor(time.getTime() / 1000)} +0000`;
      const head = [`tree ${objects.add('tree', tree)}`, ...(last ? [`parent ${last.commit}`] : [])];
      const lines = [...head, `author ${author}`, `committer ${author}`, '', cause.replaceAll('\0', ' '), ''];
      return objects.add('commit', Buffer.from(lines.join('\n')));
    });
    this.store.setTip(this.record.id, commit);
    const id = String(Number(last?.id ?? 0) + 1);
    const checkpoint = { id, time: time.toISOString(), kind, cause, ...snapshot, commit, ...more };
    this.log.append(checkpoint);
    this.recorded = this.captured;
    return checkpoint;
  }

  /** Lets the next run start from the latest checkpoint. */
  async saveCache(): Promise<void> {
    const view = this.recorded;
    if (!view || (view.root === this.cached?.root && view.git === this.cached.git)) return;
    const extra = { session: this.record.id, git: view.git };
    await writeStatCache(this.cacheFile, this.store.temporary('stat-cache'), view.root, extra);
    this.cached = view;
  }

  private async lastView(): Promise<View | undefined> {
    if (this.captured) return this.captured;
    const cache = await readStatCache<{ session: string; git: CapturedGit }>(this.cacheFile);
    // The objects that it names went with its session.
    if (!cache || !this.store.holds(cache.extra.session)) return undefined;
    // A power cut empties the newest loose objects. They are written again only if their files are read again.
    const isFromLastBoot = statSync(this.cacheFile).mtimeMs < Date.now() - uptime() * 1000;
    if (isFromLastBoot && this.store.fileSizes().includes(0)) return undefined;
    if (isFromLastBoot) utimesSync(this.cacheFile, new Date(), new Date());
    return (this.captured = this.cached = { root: cache.root, git: cache.extra.git });
  }

  private room(): number {
    const { bavail, bsize } = statfsSync(this.store.path);
    return Math.max(0, bavail * bsize - RESERVED_BYTES);
  }

  private async inProject<T>(work: (directory: Directory) => Promise<T>): Promise<T> {
    const directory = Directory.root(this.record.project);
    try {
      return await work(directory);
    } finally {
      directory.close();
    }
  }

  async writing<T>(work: (objects: ObjectWriter) => Promise<T>): Promise<T> {
    const objects = new ObjectWriter(this.store);
    try {
      const result = await work(objects);
      await objects.flush();
      return result;
    } finally {
      objects.close();
    }
  }

  private async saveFiles(
    directory: Directory,
    root: Folder,
    only?: readonly RawPath[],
  ): Promise<Omit<Snapshot, 'git'>> {
    const total = sum(pendingSizes(root)) + 1;
    let done = 0;
    const advance = (bytes: number): void =>
      this.reporter?.progress(PROGRESS_LABEL, Math.min((done += bytes + BYTES_PER_OBJECT), total - 1), total);
    try {
      return await this.writing(async (objects) => {
        const tree = await save(directory, root, { objects, advance });
        const torn = await findTorn(directory, { root, last: this.captured, only });
        return {
          tree,
          mode: directory.mode,
          files: root.files,
          bytes: root.bytes,
          addedBytes: objects.addedBytes,
          torn,
        };
      });
    } finally {
      if (done > 0) this.reporter?.progress(PROGRESS_LABEL, total, total);
    }
  }

  /** With no `scope`, the git state is taken to be as it was. */
  private async withGit(files: Omit<Snapshot, 'git'>, root: Folder, scope?: Scope): Promise<Snapshot> {
    const last = this.captured?.git;
    const git =
      last && !scope
        ? last
        : await this.writing((objects) =>
            captureGit(resolveAll(this.record.project, (scope ?? this.scope).repositories), objects, last),
          );
    this.captured = { root, git, torn: files.torn };
    return { ...files, git: git.state };
  }
}
