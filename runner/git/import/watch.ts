// Keeps the mirrors of a live session in step. It polls, as file events do not cross a virtual machine's wall.
import { dirname, join, relative } from 'node:path';
import pLimit from 'p-limit';
import { ignoring } from '../../common/debug.js';
import { messageOf } from '../../common/errors.js';
import { isWithin } from '../../common/files.js';
import type { Reporter } from '../../common/reporter.js';
import { printable } from '../../common/text.js';
import { adoptModules } from '../mirror/adopt.js';
import { disarmCheckout, reportDisarmed } from '../planted/disarm.js';
import { fillPrivateDirectory } from '../mirror/fill.js';
import { GitFiles, settledStamp } from '../files/git-files.js';
import { saveJournal, type Journal } from './journal.js';
import { listModules } from '../host/locate.js';
import { insideFiles, isThere, type Mirror } from '../mirror/mirror.js';
import { OPERATION_DIRECTORIES } from '../files/operation.js';
import { howToReconcile } from './park.js';
import { hostGitlinks } from './sync-index.js';
import { syncMirror, type Occasion } from './sync.js';

const POLL_MS = 250;
const RETRY_MS = 2000;

/** Long enough for `rm -rf .git && git init` to have got to its second half. */
const REBUILD_AFTER_MS = 500;

interface Watched {
  directories: [GitFiles, string][];
  stamp?: string;
  /** Of the latest pass. */
  occasion?: Occasion;
  wipedAt?: number;
  /** When a pass that failed is tried again, even if nothing has changed. */
  retryAt?: number;
  hasFailed?: boolean;
  isApart?: boolean;
  /** Each gitlink's directory, with the stamp that it had when it was last found harmless. */
  gitlinks?: Map<string, string | undefined>;
}

function directoriesBelow(files: GitFiles, directory: string): string[] {
  return [directory, ...files.directories(directory).flatMap((path) => directoriesBelow(files, path))];
}

/** Git replaces every file by a rename, so the times of these directories show any change. */
function directoriesOf(mirror: Mirror, journal: Journal): [GitFiles, string][] {
  const sides = [
    insideFiles(mirror, journal),
    ...[...new Set([mirror.gitDirectory, mirror.commonDirectory])].map((path) => GitFiles.trusted(path)),
  ];
  const own = mirror.checkouts.flatMap(({ path }) =>
    ['.', ...OPERATION_DIRECTORIES, 'reftable'].map((name) => `${path || '.'}/${name}`),
  );
  return sides.flatMap((files) =>
    [...own, 'logs/refs', ...directoriesBelow(files, 'refs')].map((name): [GitFiles, string] => [files, name]),
  );
}

function stampAll(directories: Watched['directories']): string | undefined {
  const stamps = directories.map(([files, name]) => settledStamp(files.stat(name)));
  return stamps.includes(undefined) ? undefined : stamps.join();
}

export class Watcher {
  private readonly watched = new Map<Mirror, Watched>();
  private readonly told = new Set<string>();
  private readonly passes = pLimit(1);
  private timer?: NodeJS.Timeout;
  private stopped = false;
  private isPaused = false;

  constructor(
    private readonly journal: Journal,
    private readonly reporter: Reporter,
  ) {}

  /** One pass over whatever has changed. It never fails: the last pass says what could not be imported. */
  sync(occasion: Occasion): Promise<void> {
    return this.passes(async () => {
      for (const mirror of this.journal.mirrors) {
        if (this.stopped || this.canBeSwapped(mirror)) continue;
        await this.syncIfChanged(mirror, occasion).catch((error) => this.onFailure(mirror, error));
      }
    });
  }

  start(): void {
    const poll = async (): Promise<void> => {
      if (!this.isPaused) await this.sync('poll');
      this.start();
    };
    if (!this.stopped) this.timer = setTimeout(() => void poll(), POLL_MS).unref();
  }

  /** Runs `work` between two passes, with no poll to meet its half-done changes to the repository. */
  async between<T>(work: () => T | Promise<T>): Promise<T> {
    this.isPaused = true;
    try {
      await this.sync('checkpoint');
      return await work();
    } finally {
      this.isPaused = false;
      await this.sync('checkpoint');
    }
  }

  async stop(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.timer);
    // An empty turn, which comes once the pass under way has ended.
    await this.passes(() => undefined);
  }

  /** One failure may be the user's `git gc` passing by. */
  private onFailure(mirror: Mirror, error: unknown): void {
    const watched = this.watched.get(mirror)!;
    if (watched.hasFailed) this.tellOnce(`git is not in step with the host: ${printable(messageOf(error))}`);
    else ignoring('the pass is tried again')(error);
    watched.hasFailed = true;
  }

  private tellOnce(message: string): void {
    if (!this.told.has(message)) this.reporter.notice(message);
    this.told.add(message);
  }

  /** An agent can rename a directory above a deeply nested clone and put its own there. Such a clone waits for the end. */
  private canBeSwapped(mirror: Mirror): boolean {
    const { project, mirrors } = this.journal;
    const { gitDirectory } = mirrors.find(({ root }) => root === mirror.root) ?? mirror;
    return (
      isWithin(gitDirectory, project) && ![dirname(gitDirectory), dirname(dirname(gitDirectory))].includes(project)
    );
  }

  private async syncIfChanged(mirror: Mirror, occasion: Occasion): Promise<void> {
    const { journal } = this;
    const inside = insideFiles(mirror, journal);
    const watched = this.watched.get(mirror) ?? { directories: [] };
    this.watched.set(mirror, watched);
    if (!isThere(mirror)) return;
    if (!inside.stat('HEAD')) return this.rebuild(mirror, watched);
    watched.wipedAt = undefined;
    if (listModules(inside).length > 0) journal.mirrors.push(...(await adoptModules(mirror, journal.mirrors, journal)));
    if (occasion === 'poll') await this.disarmGitlinks(mirror, watched);
    const isSettled = watched.stamp !== undefined && watched.stamp === stampAll(watched.directories);
    const isDue = watched.retryAt !== undefined && (occasion !== 'poll' || Date.now() > watched.retryAt);
    if (isSettled && !isDue && (occasion === 'poll' || watched.occasion === occasion)) return;
    watched.occasion = occasion;
    watched.directories = directoriesOf(mirror, journal);
    watched.stamp = stampAll(watched.directories);
    watched.retryAt = Date.now() + RETRY_MS;
    try {
      const { busy, failures, isApart } = await syncMirror(mirror, journal, this.reporter, occasion);
      if (busy) watched.stamp = undefined;
      if (failures.length === 0) watched.retryAt = undefined;
      if (isApart && !watched.isApart) this.reporter.notice(howToReconcile(mirror, journal));
      watched.isApart = isApart;
      watched.hasFailed = false;
    } finally {
      saveJournal(journal);
    }
  }

  /** No mount protects a submodule that is not checked out, since `git submodule update` must be able to write there. */
  private async disarmGitlinks(mirror: Mirror, watched: Watched): Promise<void> {
    const { journal } = this;
    const { tree } = mirror;
    if (tree === undefined || !isWithin(tree, journal.project)) return;
    watched.gitlinks ??= new Map((await hostGitlinks(mirror)).map((path) => [join(tree, path), undefined]));
    for (const [path, before] of watched.gitlinks) {
      const files = GitFiles.untrusted(journal.project).at(relative(journal.project, path));
      const stamp = stampAll(['.git', '.git/config', '.git/hooks'].map((name) => [files, name]));
      if (stamp === undefined || stamp !== before)
        reportDisarmed(await disarmCheckout(path, journal), journal.project, this.reporter);
      watched.gitlinks.set(path, stamp);
    }
  }

  private async rebuild(mirror: Mirror, watched: Watched): Promise<void> {
    watched.wipedAt ??= Date.now();
    const isWanted = mirror.prefix === '' || (mirror.tree !== undefined && GitFiles.trusted(mirror.tree).stat('.git'));
    if (!mirror.borrowedAt || !isWanted || Date.now() - watched.wipedAt < REBUILD_AFTER_MS) return;
    await syncMirror(mirror, this.journal, this.reporter, 'poll');
    await fillPrivateDirectory(mirror, this.journal);
    saveJournal(this.journal);
    this.tellOnce('the git directory was removed inside, and was rebuilt from the real one');
  }
}
