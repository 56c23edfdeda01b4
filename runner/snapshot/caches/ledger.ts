// Which of a project's cache tags are the user's own. Each session judges those that it finds as it starts,
// and the ledger keeps that for the time when the session that wrote one has expired.
import { join } from 'node:path';
import * as v from 'valibot';
import { isWithin, writeAtomic } from '../../common/files.js';
import { Damage, readStored } from '../../common/stored.js';
import { projectDirectory } from '../../state/projects.js';
import { listSessions, type SessionRecord } from '../../state/sessions.js';
import { CheckpointLog } from '../checkpoint-log.js';
import type { RawPath } from '../../common/raw-path.js';
import { isSameTag, type Tag } from './claim.js';

type Judged = Tag & { counts: boolean };

const ledgerSchema = v.array(
  v.tuple([v.string(), v.object({ inode: v.number(), ctime: v.number(), counts: v.boolean() })]),
);

/** File times lag the clock by up to a tick, or by 2 s where they have no fraction. */
const lagOf = (ctime: number): number => (ctime % 1000 === 0 ? 2000 : 10);

/** Whether the tag dates from between the session's start and its last rollback. A killed session has no known end. */
function couldHaveWritten({ id, startedAt, endedAt }: SessionRecord, { ctime }: Tag): boolean {
  if (ctime + lagOf(ctime) < Date.parse(startedAt)) return false;
  if (endedAt === undefined || ctime <= Date.parse(endedAt)) return true;
  const last = new CheckpointLog(id).read().at(-1);
  return last !== undefined && (last.kind === 'rollback' || ctime <= Date.parse(last.time));
}

export class TagLedger {
  private readonly file: string;
  private readonly before: Map<RawPath, Judged>;
  private readonly now = new Map<RawPath, Judged>();
  private sessions: SessionRecord[] | undefined;
  /** With a damaged ledger, no tag counts. */
  private readonly isDamaged: boolean;

  constructor(private readonly record: SessionRecord) {
    this.file = join(projectDirectory(record.project), 'cache-tags.json');
    const stored = readStored(this.file, ledgerSchema);
    this.isDamaged = stored instanceof Damage;
    this.before = new Map(stored instanceof Damage ? [] : stored);
  }

  counts(path: RawPath, tag: Tag): boolean {
    const known = this.now.get(path);
    if (known && isSameTag(known, tag)) return known.counts;
    const counts = this.judge(path, tag);
    this.now.set(path, { ...tag, counts });
    return counts;
  }

  /** Makes a tag not count. One beside tracked files may have come with a commit, and so from anyone. */
  overrule(path: RawPath): void {
    const judged = this.now.get(path);
    if (judged) judged.counts = false;
  }

  tags(counting: boolean): [RawPath, Tag][] {
    return [...this.now].flatMap(([path, { counts, ...tag }]) => (counts === counting ? [[path, tag]] : []));
  }

  save(): void {
    const text = JSON.stringify([...this.now]);
    if (this.isDamaged || text !== JSON.stringify([...this.before])) writeAtomic(this.file, text);
  }

  private judge(path: RawPath, tag: Tag): boolean {
    const { id, project, worktree } = this.record;
    // All that is in a worktree came from a session, or from the checkout.
    if (worktree || this.isDamaged) return false;
    const last = this.before.get(path);
    if (last && (!last.counts || isSameTag(last, tag))) return last.counts;
    // Its directory was renamed.
    if ([...this.before.values()].some((other) => isSameTag(other, tag))) return false;
    this.sessions ??= listSessions().filter(
      (other) => other.id !== id && (isWithin(other.project, project) || isWithin(project, other.project)),
    );
    return !this.sessions.some((session) => couldHaveWritten(session, tag));
  }
}
