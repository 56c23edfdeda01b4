import { lstatSync } from 'node:fs';
import { ignoring } from '../common/debug.js';

/** How long the host's word on its free room is believed. */
const VALID_MS = 1000;

/** Spares a build that removes many small files a question to the host for each. */
export class SmallFiles {
  private savable = { bytes: 0, until: 0 };

  constructor(private readonly project: () => string) {}

  /** The host says that it could save files of this many bytes in all. */
  noteSavable(bytes: number): void {
    this.savable = { bytes, until: performance.now() + VALID_MS };
  }

  /** Whether these paths of the project are all plain files, which the host could surely save. */
  fit(paths: readonly string[]): boolean {
    if (performance.now() > this.savable.until) return false;
    return paths.reduce((bytes, path) => bytes + this.sizeOf(path), 0) <= this.savable.bytes;
  }

  private sizeOf(path: string): number {
    try {
      const stats = lstatSync(`${this.project()}/${path}`);
      return stats.isFile() ? stats.size : Infinity;
    } catch (error) {
      ignoring('the host looks at it instead')(error);
      return Infinity;
    }
  }
}
