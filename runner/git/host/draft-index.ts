// Git works on a copy of the index, so a kill leaves the real one whole and unlocked.
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RawPath } from '../../common/raw-path.js';
import { stateDirectory } from '../../state/home.js';
import { draftName, isAbandoned } from '../files/drafts.js';
import { stampOf } from '../files/git-files.js';
import { rawInput, type Version } from './listings.js';
import type { CommandOptions, HostRepository } from './repository.js';

export class DraftIndex {
  /** The real index, as it was when it was copied. */
  private original: { stamp: string; modified?: Date } = { stamp: '' };

  constructor(
    private readonly repository: HostRepository,
    private readonly path: string,
  ) {}

  options({ config, env, input }: CommandOptions = {}): CommandOptions {
    return { input, config: { ...config, 'core.splitIndex': 'false' }, env: { ...env, GIT_INDEX_FILE: this.path } };
  }

  run(args: readonly string[], options?: CommandOptions): Promise<string> {
    return this.repository.run(args, this.options(options));
  }

  copyReal(): void {
    const { files } = this.repository;
    const stats = files.stat('index');
    const content = files.read('index');
    this.original = { stamp: stampOf(stats), modified: stats?.mtime };
    if (content) writeFileSync(this.path, content);
    this.backdate();
  }

  /** Git reads a file again unless it is older than the index, so a newer copy could hide an edit. */
  private backdate(): void {
    const { modified } = this.original;
    if (modified) utimesSync(this.path, modified, modified);
  }

  /** An entry with no version is removed. */
  async setEntries(entries: readonly (readonly [RawPath, Version | undefined])[]): Promise<void> {
    const present = entries.flatMap(([path, version]) => (version ? `${version.mode} ${version.id}\t${path}` : []));
    const absent = entries.flatMap(([path, version]) => (version ? [] : path));
    const config = { 'core.ignoreStat': 'false' };
    if (absent.length > 0)
      await this.run(['update-index', '--force-remove', '-z', '--stdin'], { input: rawInput(absent) });
    await this.run(['update-index', '-z', '--index-info'], { input: rawInput(present), config });
  }

  /** Notes which files are as the index has them. */
  async refresh(): Promise<void> {
    this.backdate();
    await this.run(['update-index', '-q', '--ignore-submodules', '--unmerged', '--refresh']);
  }

  get isOutdated(): boolean {
    return stampOf(this.repository.files.stat('index')) !== this.original.stamp;
  }

  /** Makes it the real index, unless that has changed meanwhile. */
  install(): Promise<void> {
    const update = { over: this.original.stamp, modified: statSync(this.path).mtime };
    return this.repository.writeIndex(readFileSync(this.path), update);
  }
}

/** The draft starts empty. */
export async function withDraftIndex<T>(
  repository: HostRepository,
  work: (index: DraftIndex) => Promise<T>,
): Promise<T> {
  const drafts = stateDirectory('tmp', 'indexes');
  const remove = (name: string): void => rmSync(join(drafts, name), { recursive: true, force: true });
  readdirSync(drafts).filter(isAbandoned).forEach(remove);
  const name = draftName();
  mkdirSync(join(drafts, name));
  try {
    return await work(new DraftIndex(repository, join(drafts, name, 'index')));
  } finally {
    remove(name);
  }
}
