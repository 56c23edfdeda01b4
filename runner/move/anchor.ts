import { closeSync, fstatSync, openSync, readlinkSync } from 'node:fs';
import { unlessMissing } from '../common/files.js';

/** Holds a directory open, and so knows where it is after a rename. */
export class Anchor {
  private descriptor: number | undefined;

  constructor(private last: string) {
    this.descriptor = openSync(last, 'r');
  }

  /** Where it is now. Once it is removed or released, or with no `/proc`, where it was last seen. */
  get path(): string {
    const { descriptor } = this;
    if (descriptor !== undefined && fstatSync(descriptor).nlink > 0)
      this.last = unlessMissing(() => readlinkSync(`/proc/self/fd/${descriptor}`)) ?? this.last;
    return this.last;
  }

  release(): void {
    this.last = this.path;
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
  }
}
