// Finds every repository in a tree that an agent has written. No process of that agent may still run.
import { chmodSync, lstatSync, readdirSync, renameSync, type Dirent } from 'node:fs';
import { hasCode } from '../../common/errors.js';
import { unlessMissing } from '../../common/files.js';
import { ourUser } from '../../host/host.js';
import { SET_ASIDE } from './disarm.js';

export interface Found {
  /** Git directories: each `.git`, and each directory that git would take for a bare repository. */
  directories: string[];
  /** Each `.git` that is a file or a symlink. */
  pointers: string[];
  /** What was set aside at once. */
  moved: string[];
  /** Puts back the modes of the directories that had to be opened. */
  relock(): void;
}

const bytes = (path: string): Buffer => Buffer.from(path, 'latin1');
const isNamed = ({ name }: Dirent, wanted: string): boolean =>
  name.length === wanted.length && name.toLowerCase() === wanted;

/** Every repository below `root`, less what `isReal` vouches for. Paths are latin1 here, since a name may be any bytes. */
export function findRepositories(root: string, since: number, isReal: (directory: string) => boolean): Found {
  const unlocked: [Buffer, number][] = [];
  const relock = (): void => unlocked.reverse().forEach(([path, mode]) => unlessMissing(() => chmodSync(path, mode)));
  const found: Found = { directories: [], pointers: [], moved: [], relock };

  /** We cannot disarm a repository whose path is not UTF-8, so the file that makes it a repository is renamed at once. */
  const add = (list: string[], path: string, markerFile: string): void => {
    const text = bytes(path).toString();
    if (Buffer.from(text).equals(bytes(path))) return void list.push(text);
    if (lstatSync(bytes(path)).ctimeMs < since) return;
    const aside = `${markerFile}${SET_ASIDE}-${Date.now()}`;
    unlessMissing(() => renameSync(bytes(markerFile), bytes(aside)));
    found.moved.push(bytes(markerFile).toString());
    if (markerFile === path) visit(aside);
  };

  const list = (directory: string): Dirent[] => {
    const path = bytes(directory);
    try {
      const { nlink, ctimeMs, mode, uid } = lstatSync(path);
      // Two links mean no subdirectory, and most files lie in such directories.
      if (nlink === 2 && ctimeMs < since) return [];
      // Git can use a directory that its owner may not list or write, but we must do both to disarm it.
      if (ctimeMs >= since && (mode & 0o700) !== 0o700 && uid === ourUser().uid) {
        chmodSync(path, mode | 0o700);
        unlocked.push([path, mode]);
      }
      return readdirSync(path, { withFileTypes: true, encoding: 'latin1' });
    } catch (error) {
      if (hasCode(error, 'ENOENT', 'ENOTDIR', 'EACCES', 'ENAMETOOLONG')) return [];
      throw error;
    }
  };

  const visit = (directory: string): void => {
    const entries = list(directory);
    const has = (name: string): boolean => entries.some((entry) => isNamed(entry, name));
    const isDotGit = /\/\.git$/i.test(directory);
    if (isDotGit || (has('head') && (has('commondir') || (has('objects') && has('refs'))))) {
      if (isReal(bytes(directory).toString())) return;
      add(found.directories, directory, isDotGit ? directory : `${directory}/HEAD`);
    }
    for (const entry of entries) {
      if (entry.isDirectory()) visit(`${directory}/${entry.name}`);
      else if (isNamed(entry, '.git')) add(found.pointers, `${directory}/${entry.name}`, `${directory}/${entry.name}`);
    }
  };
  visit(Buffer.from(root).toString('latin1'));
  return found;
}
