// An agent that cannot ask is denied, and its request is left here as `ID.waiting`. An answer renames the file to
// `ID.once` or `ID.always`, and the one call that manages to delete `ID.once` runs. So no lock is needed.
import { readdirSync, renameSync, rmSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { unlessMissing, writeAtomic } from '../common/files.js';
import { readOrReport } from '../common/stored.js';
import { stateDirectory } from '../state/home.js';

const LIFETIME_MS = 60 * 60 * 1000;
const MAX_WAITING = 100;

export interface HookApproval {
  id: string;
  kind: 'command';
  agent: string;
  subject: string;
  cwd: string;
  parents: string[];
  reason: string;
  rule: string | null;
  /** ISO 8601. */
  since: string;
}

const recordSchema = v.object({
  version: v.literal(1),
  approval: v.object({
    id: v.string(),
    kind: v.literal('command'),
    agent: v.string(),
    subject: v.string(),
    cwd: v.string(),
    parents: v.array(v.string()),
    reason: v.string(),
    rule: v.nullable(v.string()),
    since: v.string(),
  }),
});

type Asked = Pick<HookApproval, 'agent' | 'subject' | 'cwd' | 'reason' | 'rule'>;

interface Stored {
  path: string;
  state: string;
  approval: HookApproval;
}

const directory = (): string => stateDirectory('hooks', 'approvals');

/** False when the file has gone, because another process got there first. */
function succeeds(operation: () => void): boolean {
  const done = unlessMissing(() => {
    operation();
    return true;
  });
  return done ?? false;
}

/** Oldest first. What has expired is removed. */
function stored(): Stored[] {
  const home = directory();
  const all = readdirSync(home).flatMap((name) => {
    const path = join(home, name);
    const state = /\.(waiting|once|always)$/.exec(name)?.[1];
    const record = state && readOrReport(path, recordSchema, 'It approves nothing. Delete it.');
    if (!record) return [];
    const { approval } = record;
    if (state === 'always' || Date.now() - Date.parse(approval.since) < LIFETIME_MS) return { path, state, approval };
    rmSync(path, { force: true });
    return [];
  });
  return all.sort((a, b) => (a.approval.since < b.approval.since ? -1 : 1));
}

function matching(all: Stored[], { agent, subject, cwd }: Asked): Stored[] {
  return all.filter(({ approval }) => approval.agent === agent && approval.subject === subject && approval.cwd === cwd);
}

/** Whether the user has approved exactly this. An approval for one time is used up. */
export function takeApproval(asked: Asked): boolean {
  return matching(stored(), asked).some(
    ({ state, path }) => state === 'always' || (state === 'once' && succeeds(() => unlinkSync(path))),
  );
}

/** Returns the id to approve. A retry of the same command gets the same one. */
export function requestApproval(asked: Asked): string {
  const waiting = stored().filter(({ state }) => state === 'waiting');
  for (const { path } of waiting.slice(0, 1 - MAX_WAITING)) rmSync(path, { force: true });
  // The id need not be hard to guess. It is random only so that an old id never names a different command.
  const id = matching(waiting, asked)[0]?.approval.id ?? `h${Math.random().toString(36).slice(2, 9)}`;
  const approval: HookApproval = {
    id,
    kind: 'command',
    ...asked,
    parents: [asked.agent],
    since: new Date().toISOString(),
  };
  writeAtomic(join(directory(), `${id}.waiting`), JSON.stringify({ version: 1, approval }));
  return id;
}

/** The requests that wait for an answer, or those that were approved for always. Oldest first. */
export function listHookApprovals(state: 'waiting' | 'always' = 'waiting'): HookApproval[] {
  return stored().flatMap((entry) => (entry.state === state ? entry.approval : []));
}

/**
 * False when there is no such request. A hook has no session, so the answer `session` approves once.
 * `deny` also withdraws an earlier approval.
 */
export function answerHookApproval(id: string, answer: 'once' | 'session' | 'always' | 'deny'): boolean {
  const found = stored().filter(({ approval }) => approval.id === id);
  const approved = answer === 'always' ? 'always' : 'once';
  const settle = (path: string): void =>
    answer === 'deny' ? unlinkSync(path) : renameSync(path, join(directory(), `${id}.${approved}`));
  return found.filter(({ path }) => succeeds(() => settle(path))).length > 0;
}
