// File access in a directory that an agent may be changing at this very moment.
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { hasCode, SandboxError } from '../../common/errors.js';
import { openNoFollow, pathThrough, trustedStart } from '../../common/no-follow.js';
import { formatBytes, printable } from '../../common/text.js';
import { draftName } from './drafts.js';

const { O_RDONLY, O_DIRECTORY, O_NONBLOCK } = fs.constants;
const SETTLE_MS = 20;
const MAX_FILE_BYTES = 400 * 2 ** 20;
/** No name of a ref or a submodule has this many parts, and each step down costs more than the last. */
const MAX_DEPTH = 32;

export interface FileOwner {
  uid: number;
  gid: number;
}

export interface WriteOptions {
  mode?: number;
  /** Git trusts an index entry only if the file is older than the index, so a copy must keep its time. */
  modified?: Date;
  /** On the disk before it gets its name, so that a power cut leaves the old content or the new. */
  flush?: boolean;
}

/** A symlink in the way counts as nothing there. */
function unlessAbsent<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG')) return undefined;
    throw error;
  }
}

export function stampOf(stats: fs.Stats | undefined): string {
  return stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}` : '';
}

/** Undefined for a file that has only just changed: file times are coarse, so the next change could leave the same stamp. */
export function settledStamp(stats: fs.Stats | undefined): string | undefined {
  return stats && Math.abs(Date.now() - stats.ctimeMs) < SETTLE_MS ? undefined : stampOf(stats);
}

/** A directory's files, by relative name. Unless it is trusted, no symlink below `root` is ever followed. */
export class GitFiles {
  private constructor(
    private readonly root: string,
    private readonly prefix: string,
    private readonly isTrusted: boolean,
    private readonly owner?: FileOwner,
  ) {}

  static trusted(root: string, owner?: FileOwner): GitFiles {
    return new GitFiles(root, '', true, owner);
  }

  /** What is created is given to `owner`. */
  static untrusted(root: string, owner?: FileOwner): GitFiles {
    return new GitFiles(root, '', false, owner);
  }

  get path(): string {
    return join(this.root, this.prefix);
  }

  at(directory: string): GitFiles {
    return new GitFiles(this.root, join(this.prefix, directory), this.isTrusted, this.owner);
  }

  /** Runs `work` with a path that stays this very directory, whatever is renamed meanwhile. */
  enter<T>(directory: string, work: (anchor: string) => T, create = false): T | undefined {
    const parts = `${this.prefix}/${directory}`.split('/').filter((part) => part !== '' && part !== '.');
    if (parts.includes('..')) throw new SandboxError(`${printable(directory)} leads out of ${printable(this.root)}`);
    const held: number[] = [];
    try {
      return unlessAbsent(() => {
        let anchor = this.isTrusted ? this.root : trustedStart(this.root);
        for (const part of parts) {
          anchor = `${anchor}/${part}`;
          if (create && !fs.lstatSync(anchor, { throwIfNoEntry: false })) {
            fs.mkdirSync(anchor, { recursive: true });
            if (this.owner) fs.lchownSync(anchor, this.owner.uid, this.owner.gid);
          }
          if (this.isTrusted) continue;
          held.push(openNoFollow(anchor, O_DIRECTORY));
          anchor = pathThrough(held.at(-1)!, anchor);
        }
        return work(anchor);
      });
    } finally {
      for (const descriptor of held) fs.closeSync(descriptor);
    }
  }

  private beside<T>(name: string, work: (path: string) => T, create = false): T | undefined {
    return this.enter(dirname(name), (anchor) => work(`${anchor}/${basename(name)}`), create);
  }

  list(directory = ''): fs.Dirent[] {
    return this.enter(directory, (anchor) => fs.readdirSync(anchor, { withFileTypes: true })) ?? [];
  }

  /** The paths of the directories in one, for a walk. */
  directories(directory: string, entries = this.list(directory)): string[] {
    if (!this.isTrusted && directory.split('/').length >= MAX_DEPTH) return [];
    return entries.filter((entry) => entry.isDirectory()).map(({ name }) => `${directory}/${name}`);
  }

  stat(name: string): fs.Stats | undefined {
    return this.beside(name, (path) => (this.isTrusted ? fs.statSync : fs.lstatSync)(path, { throwIfNoEntry: false }));
  }

  /** A descriptor for the caller to close, if `name` is a regular file. */
  open(name: string): number | undefined {
    return this.stat(name)?.isFile() ? this.beside(name, (path) => this.openRegular(path)?.descriptor) : undefined;
  }

  private openRegular(path: string | Buffer): { descriptor: number; size: number } | undefined {
    const descriptor = this.isTrusted ? fs.openSync(path, O_RDONLY | O_NONBLOCK) : openNoFollow(path);
    const stats = fs.fstatSync(descriptor);
    if (stats.isFile()) return { descriptor, size: stats.size };
    fs.closeSync(descriptor);
    return undefined;
  }

  /** Reads a file of a directory that was entered, and that its listing showed to be regular. */
  textEntered(path: string | Buffer, most: number): string | undefined {
    return this.isTrusted
      ? unlessAbsent(() => fs.readFileSync(path, 'utf8'))
      : this.readEntered(path, most)?.toString();
  }

  private readEntered(path: string | Buffer, most = Infinity): Buffer | undefined {
    const file = unlessAbsent(() => this.openRegular(path));
    if (!file) return undefined;
    try {
      if (file.size > most) return undefined;
      if (file.size > MAX_FILE_BYTES) {
        throw new SandboxError(
          `git's file ${printable(basename(String(path)))} is over ${formatBytes(MAX_FILE_BYTES)}`,
        );
      }
      const content = Buffer.allocUnsafe(file.size);
      return content.subarray(0, fs.readSync(file.descriptor, content));
    } finally {
      fs.closeSync(file.descriptor);
    }
  }

  /** A file of over `most` bytes counts as none. */
  read(name: string, most?: number): Buffer | undefined {
    return this.stat(name)?.isFile() ? this.beside(name, (path) => this.readEntered(path, most)) : undefined;
  }

  text(name: string): string | undefined {
    return this.read(name)?.toString();
  }

  makeDirectory(directory: string): void {
    this.enter(directory, () => {}, true);
  }

  private draft(path: string, content: string | Uint8Array, { mode, modified, flush }: WriteOptions): string {
    const draft = `${dirname(path)}/${draftName()}`;
    const descriptor = fs.openSync(draft, 'wx', mode);
    try {
      fs.writeFileSync(descriptor, content);
      if (modified) fs.futimesSync(descriptor, modified, modified);
      if (this.owner) fs.fchownSync(descriptor, this.owner.uid, this.owner.gid);
      if (flush) fs.fsyncSync(descriptor);
    } catch (error) {
      fs.unlinkSync(draft);
      throw error;
    } finally {
      fs.closeSync(descriptor);
    }
    return draft;
  }

  write(name: string, content: string | Uint8Array, options: WriteOptions = {}): void {
    this.beside(name, (path) => fs.renameSync(this.draft(path, content, options), path), true);
  }

  /**
   * Replaces a file under git's own lock, or with no content removes it, if `isUnchanged` still holds.
   * The lock is held only for the rename, since a git that meets it fails. It names our draft, and so this process.
   */
  swap(
    name: string,
    content: string | Uint8Array | undefined,
    isUnchanged: () => boolean,
    options: WriteOptions & { whileLocked?(): void } = {},
  ): boolean {
    const replace = (path: string): boolean => {
      const draft = this.draft(path, content ?? '', options);
      let lock: number | undefined;
      try {
        lock = fs.openSync(`${path}.lock`, 'wx');
        fs.writeSync(lock, basename(draft));
        if (!isUnchanged()) return false;
        if (content === undefined) unlessAbsent(() => fs.unlinkSync(path));
        else fs.renameSync(draft, path);
        options.whileLocked?.();
        return true;
      } catch (error) {
        if (hasCode(error, 'EEXIST', 'EISDIR')) return false;
        throw error;
      } finally {
        if (lock !== undefined) {
          fs.closeSync(lock);
          fs.unlinkSync(`${path}.lock`);
        }
        unlessAbsent(() => fs.unlinkSync(draft));
      }
    };
    return this.beside(name, replace, true) ?? false;
  }

  rename(name: string, sibling: string): void {
    this.beside(name, (path) => fs.renameSync(path, `${dirname(path)}/${sibling}`));
  }

  /** Removes a file, or a directory if it is empty. */
  remove(name: string): void {
    this.beside(name, (path) => {
      if (!fs.lstatSync(path).isDirectory()) fs.unlinkSync(path);
      else if (this.list(name).length === 0) fs.rmdirSync(path);
    });
  }
}
