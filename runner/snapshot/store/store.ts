// The store is a bare git repository outside the project. We write its objects ourselves, and git reads them.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hasCode, SandboxError } from '../../common/errors.js';
import { writeAtomic } from '../../common/files.js';
import { withLock } from '../../common/lock.js';
import type { GitOptions } from '../../git/host/run.js';
import { hasFormat } from '../../state/format.js';
import { projectDirectory } from '../../state/projects.js';
import type { SessionRecord } from '../../state/sessions.js';

const FORMAT = 1;
const CONFIG = '[core]\n\trepositoryformatversion = 0\n\tbare = true\n\tlogAllRefUpdates = false\n';

/** A checkout and its worktrees hold much the same files, so they share a store. */
export function storeOwner(record: SessionRecord): string {
  return record.worktree?.checkout ?? record.project;
}

export class Store {
  readonly path: string;
  /** Neither the user's settings nor their attributes bear on the store. */
  readonly git: GitOptions;
  private indexes = new Map<string, Buffer>();

  constructor(owner: string) {
    this.path = join(projectDirectory(owner), 'snapshots');
    const env = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', GIT_ATTR_NOSYSTEM: '1' };
    this.git = { cwd: this.path, gitDirectory: this.path, env, config: { 'core.attributesFile': '/dev/null' } };
    if (!hasFormat(this.file('format'), FORMAT)) this.create();
  }

  private create(): void {
    for (const directory of ['objects/pack', 'refs/sessions', 'incoming']) {
      mkdirSync(this.file(directory), { recursive: true, mode: 0o700 });
    }
    writeFileSync(this.file('HEAD'), 'ref: refs/heads/none\n');
    writeFileSync(this.file('config'), CONFIG);
    writeAtomic(this.file('format'), `${FORMAT}\n`);
  }

  file(...parts: string[]): string {
    return join(this.path, ...parts);
  }

  /** A place to write before a rename. Only the lock's holder may use one. */
  temporary(name: string): string {
    return this.file('incoming', name);
  }

  /** Runs `work` as the only writer, after clearing what a killed one left. */
  locked<T>(work: () => Promise<T>): Promise<T> {
    return withLock(this.file('lock'), () => {
      this.clearIncoming();
      return work().finally(() => this.clearIncoming());
    }).catch((error: unknown) => {
      if (!hasCode(error, 'ENOSPC', 'EDQUOT')) throw error;
      throw new SandboxError(
        `the disk is full, so ${this.path} or the project cannot be written. Free some space, for example with \`sandbox prune\`, and try again.`,
      );
    });
  }

  private clearIncoming(): void {
    mkdirSync(this.file('incoming'), { recursive: true });
    for (const name of readdirSync(this.file('incoming'))) rmSync(this.temporary(name), { recursive: true });
  }

  /** A pack never changes, so each index is read once. */
  packIndexes(): Buffer[] {
    const names = readdirSync(this.file('objects/pack')).filter((name) => /^pack-\w+\.idx$/.test(name));
    this.indexes = new Map(
      names.map((name) => [name, this.indexes.get(name) ?? readFileSync(this.file('objects/pack', name))]),
    );
    return [...this.indexes.values()];
  }

  /** The size of each file of objects. */
  fileSizes(): number[] {
    return readdirSync(this.file('objects'), { recursive: true, encoding: 'utf8' }).flatMap((name) => {
      const stats = statSync(this.file('objects', name), { throwIfNoEntry: false });
      return stats?.isFile() ? stats.size : [];
    });
  }

  /** A session's checkpoints are a chain of commits, and this ref keeps them. */
  setTip(session: string, commit: string): void {
    writeFileSync(this.temporary('ref'), `${commit}\n`);
    renameSync(this.temporary('ref'), this.file('refs/sessions', session));
  }

  holds(session: string): boolean {
    return existsSync(this.file('refs/sessions', session));
  }

  sessions(): string[] {
    return readdirSync(this.file('refs/sessions'));
  }

  release(session: string): void {
    rmSync(this.file('refs/sessions', session), { force: true });
  }
}
