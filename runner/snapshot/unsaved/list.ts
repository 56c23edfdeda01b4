import { childPath, type RawPath } from '../../common/raw-path.js';
import { field, namesOf, OVERSIZE, ROW, STATE, UNREADABLE, type Folder } from '../walk/folder.js';

/** Only for folders that are saved, since those never change. */
const known = new WeakMap<Folder, RawPath[]>();

/** What is too large or unreadable to have a copy, outside the caches. */
export function unsavedIn(folder: Folder): RawPath[] {
  const remembered = known.get(folder);
  if (remembered) return remembered;
  const paths: RawPath[] = [];
  let names;
  for (let index = 0; index * ROW < folder.rows.length; index++) {
    const state = field(folder, index, STATE);
    if (state !== OVERSIZE && state !== UNREADABLE) continue;
    names ??= namesOf(folder);
    paths.push(names[index]!);
  }
  for (const [name, child] of folder.children) {
    if (!child.cache) for (const path of unsavedIn(child)) paths.push(childPath(name, path));
  }
  if (folder.tree !== undefined) known.set(folder, paths);
  return paths;
}
