import { pathKinds } from '../common/path-kinds.js';
import type { RawPath } from '../common/raw-path.js';

/** The directory of installed packages, or of git's own files, that holds `path`. They are saved, but not listed file by file. */
export function bulkDirectory(path: RawPath): RawPath | undefined {
  return pathKinds().dependencyDirectory(path);
}
