// A session's checkpoints, one JSON line each. A line is written last, so what it names is always in the store.
import { appendFileSync, readFileSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { unlessMissing } from '../common/files.js';
import { noticeOnce } from '../common/notices.js';
import { Damage, parseStored } from '../common/stored.js';
import { printable } from '../common/text.js';
import { sessionDirectory } from '../state/sessions.js';
import type { RawPath } from './names.js';
import type { Tracked } from './repository/locate.js';

/** The project at one moment. */
export interface Snapshot {
  tree: string;
  /** Of the project's own directory. */
  mode: number;
  /** The blob that holds the git state. */
  git: string;
  files: number;
  bytes: number;
  /** What it added to the store. */
  addedBytes: number;
  /** Databases that were written while they were copied, so that their copies may be corrupt. */
  torn?: RawPath[];
}

/** `rollback` is the project just before one, and `restored` just after. */
export type CheckpointKind = 'start' | 'command' | 'timer' | 'manual' | 'exit' | 'rollback' | 'restored';

/** What a session's first checkpoint settles for all that follow. */
export interface Scope {
  repositories: Tracked[];
  oversize: RawPath[];
  maxFileBytes: number;
  maxBytes: number;
  timerSeconds?: number;
}

export interface Checkpoint extends Snapshot {
  /** Counts from "1" in each session. */
  id: string;
  /** ISO 8601. */
  time: string;
  kind: CheckpointKind;
  cause: string;
  commit: string;
  /** The previous checkpoint, with only the files that a command was about to remove brought up to date. */
  partial?: true;
  /** For a `rollback`: the checkpoint that it goes to, and whether that undoes an earlier one. */
  goal?: { id: string; undo: boolean };
  /** For the `exit` of a killed session: the paths that changed when it was surely dead. */
  later?: RawPath[];
  scope?: Scope;
}

const oid = v.pipe(v.string(), v.regex(/^[0-9a-f]{40}$/));
const checkpointSchema = v.looseObject({
  id: v.string(),
  time: v.string(),
  kind: v.picklist(['start', 'command', 'timer', 'manual', 'exit', 'rollback', 'restored']),
  cause: v.string(),
  commit: oid,
  tree: oid,
  git: oid,
  mode: v.number(),
  files: v.number(),
  bytes: v.number(),
  addedBytes: v.number(),
  torn: v.optional(v.array(v.string())),
  goal: v.optional(v.looseObject({ id: v.string(), undo: v.boolean() })),
  later: v.optional(v.array(v.string())),
  scope: v.optional(
    v.looseObject({
      repositories: v.array(v.looseObject({ path: v.string(), gitDirectory: v.string(), commonDirectory: v.string() })),
      oversize: v.array(v.string()),
      maxFileBytes: v.number(),
      maxBytes: v.number(),
    }),
  ),
});

/** None when the start is lost, as no later checkpoint may pass for it. */
function parse(file: string, text: string): Checkpoint[] {
  // A full disk can cut a line short. Each starts with a newline, so the next is whole.
  const lines = text
    .split('\n')
    .slice(1)
    .map((line) => parseStored<Checkpoint>(file, line, checkpointSchema));
  const whole = lines.flatMap((line) => (line instanceof Damage ? [] : line));
  if (!whole[0]?.scope) return [];
  if (whole.length < lines.length)
    noticeOnce(`${printable(file)} has a damaged line, so one checkpoint is left out. You can delete that line.`);
  return whole;
}

export class CheckpointLog {
  readonly file: string;
  private known: Checkpoint[] = [];
  private knownBytes = 0;

  constructor(session: string) {
    this.file = join(sessionDirectory(session), 'checkpoints.jsonl');
  }

  /** Oldest first. Other processes append too. */
  read(): readonly Checkpoint[] {
    if (statSync(this.file, { throwIfNoEntry: false })?.size !== this.knownBytes) {
      const data = unlessMissing(() => readFileSync(this.file)) ?? Buffer.alloc(0);
      this.known = parse(this.file, data.toString());
      this.knownBytes = data.length;
    }
    return this.known;
  }

  /** Notes that the session still runs. */
  touch(): void {
    utimesSync(this.file, new Date(), new Date());
  }

  touchedAt(): number {
    return statSync(this.file).mtimeMs;
  }

  /** Only under the store's lock, after a `read`. */
  append(checkpoint: Checkpoint): void {
    const line = Buffer.from(`\n${JSON.stringify(checkpoint)}`);
    appendFileSync(this.file, line, { mode: 0o600 });
    this.known.push(checkpoint);
    this.knownBytes += line.length;
  }
}
