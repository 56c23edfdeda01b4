// Which files of a workspace have been masked, each by its path and its inode, since an agent can rename directories.
// `workspace/secrets.ts` writes it. Stashes and merges read it, to keep those files out of git.
import { lstatSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as v from 'valibot';
import { unlessMissing, writeAtomic } from '../common/files.js';
import { noticeOnce } from '../common/notices.js';
import { pathKinds } from '../common/path-kinds.js';
import { Damage, readStored } from '../common/stored.js';
import { projectDirectory } from './projects.js';

const ADVICE =
  'Every file that is named like a secret is masked. Check that git still ignores your secrets, then delete it.';

export class MaskMemory {
  /** Then nothing says which files were masked, and the file is left for the user to see. */
  readonly isDamaged: boolean;
  private readonly file: string;
  private readonly marks: Set<string>;
  private readonly names: Set<string>;

  constructor(private readonly project: string) {
    this.file = join(projectDirectory(project), 'masked.json');
    const stored = readStored(this.file, v.array(v.string()));
    this.isDamaged = stored instanceof Damage;
    if (stored instanceof Damage) noticeOnce(stored.describe(ADVICE));
    this.marks = new Set(stored instanceof Damage ? [] : stored);
    this.names = new Set([...this.marks].map((mark) => basename(mark)));
  }

  private marksOf(path: string): string[] {
    const stats = unlessMissing(() => lstatSync(join(this.project, path)));
    return stats ? [path, `inode ${stats.ino}`] : [];
  }

  /** The name must match too: a masked file cannot be renamed inside, and a new file can reuse an inode's number. */
  has(path: string): boolean {
    if (this.isDamaged) return pathKinds().isSecret(basename(path)) && !pathKinds().isListed('templates', path);
    return this.names.has(basename(path)) && this.marksOf(path).some((mark) => this.marks.has(mark));
  }

  remember(paths: readonly string[]): void {
    if (this.isDamaged) return;
    const marks = paths.flatMap((path) => this.marksOf(path));
    if (marks.some((mark) => !this.marks.has(mark))) writeAtomic(this.file, JSON.stringify(marks));
  }
}
