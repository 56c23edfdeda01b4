import { relative } from 'node:path';
import { isWithin } from '../../common/files.js';
import { isGlob, status } from './disk.js';

/** Past this, the whole project stands for them, which keeps a verdict small. */
const MOST_CHARACTERS = 1 << 16;

/** The paths that an exec destroys with no checkpoint, because their names say that nothing of value is there. */
export class Disposables {
  readonly #paths = new Set<string>();

  constructor(private readonly project: string) {}

  get size(): number {
    return this.#paths.size;
  }

  /** A pattern counts as the directory that its matches are in. What is absent or empty does not count. */
  add(path: string): void {
    if (!isWithin(path, this.project)) return;
    const names = relative(this.project, path).split('/');
    const wildcardAt = names.findIndex(isGlob);
    const stats = status(path);
    if (stats?.isDirectory() || stats?.size) this.#paths.add(names.join('/'));
    else if (!stats && wildcardAt >= 0) this.#paths.add(names.slice(0, wildcardAt).join('/'));
  }

  /** Relative to the project, which is itself ''. */
  list(): string[] {
    const paths = [...this.#paths];
    return paths.join('').length > MOST_CHARACTERS ? [''] : paths;
  }
}
