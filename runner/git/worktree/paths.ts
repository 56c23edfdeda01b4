// Files of a working tree, by the bytes of their names.
import { lstatSync, type Stats } from 'node:fs';
import { unlessMissing } from '../../common/files.js';
import { toRaw, toSystem, type RawPath } from '../../common/raw-path.js';

export function below(root: string, path: RawPath): string | Buffer {
  return toSystem(`${toRaw(root)}/${path}`);
}

export function statBelow(root: string, path: RawPath): Stats | undefined {
  return unlessMissing(() => lstatSync(below(root, path), { throwIfNoEntry: false }));
}
