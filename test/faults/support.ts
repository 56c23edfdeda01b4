import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, vi } from 'vitest';
import { attempt } from '../../runner/common/debug.js';
import { type Controller, parentGroup, removeGroup } from '../../runner/engine/bwrap/cgroups.js';
import { openApi } from '../../runner/engine/docker/daemon.js';
import { project } from '../snapshot/support.js';
import { DROPDB, ran, WITH_BIN } from '../support/stand-ins.js';
import { until } from '../support/terminal.js';

export const SEED = Number(process.env.SEED ?? 9);

/** Seeded points from 0 to 1, one in each equal part of that range. `RUNS` sets how many. */
export function moments(usual: number) {
  const numRuns = Number(process.env.RUNS ?? usual);
  return fc.sample(fc.noBias(fc.nat(999)), { seed: SEED, numRuns }).map((n, at) => (at + n / 1000) / numRuns);
}

/**
 * Commits for ever, noting each commit that git has confirmed, and keeps trying what needs approval or a checkpoint.
 * A number is tried until it is committed: on a nearly full disk `git add` can work where `git commit` fails, and
 * going on would leave the index several numbers ahead of the branch, inside and so on the host too.
 */
export const BUSY = `${WITH_BIN} (while :; do dropdb production 2>/dev/null; echo >junk; rm junk; sleep 0.3; done) &
  for ((i = 1; ; i++)); do
    until echo $i >a.txt && echo $i >f$i && git add -A && git commit -qm $i; do sleep 0.05; done
    echo $i >>confirmed && echo made $i
  done`;

export const FILES = { ...DROPDB, 'a.txt': 'old\n', 'src/b.txt': 'b\n', '.gitignore': 'confirmed\nfiller\njunk\n' };

/** A project with unsaved work in it, and a note of how it was. */
export function victim(p = project(FILES)) {
  p.sh('echo unsaved >>src/b.txt; echo untracked >notes');
  return { ...p, before: p.inventory() };
}

export function confirmed(p) {
  return existsSync(p.path('confirmed')) ? Number(p.read('confirmed').trim().split('\n').at(-1)) : 0;
}

export const working = (p) => until(() => expect(confirmed(p)).toBeGreaterThan(0));

const proc = (pid, name) => attempt('it has gone', () => readFileSync(`/proc/${pid}/${name}`, 'utf8')) ?? '';
const namespaceOf = (pid) => attempt('it has gone', () => readlinkSync(`/proc/${pid}/ns/pid`));

/** What runs for this project: in its container, or on the host with its path as an argument. */
export function processesOf({ project: path }) {
  const isInside = (pid) =>
    namespaceOf(pid) !== namespaceOf('self') && proc(pid, 'mountinfo').includes(` ${path}/.git `);
  return readdirSync('/proc')
    .filter((pid) => /^\d+$/.test(pid) && (isInside(pid) || proc(pid, 'cmdline').includes(path)))
    .map((pid) => ({ pid: Number(pid), command: proc(pid, 'cmdline').replaceAll('\0', ' ').slice(0, 100) }));
}

export function supervisorOf(p) {
  return processesOf(p).find(({ pid }) => /^NSpid:.*\t\d+\t1$/m.test(proc(pid, 'status'))).pid;
}

/** In MB; undefined for a process that has ended. Files that are mapped do not count. */
function memoryIfAlive(pid) {
  const kilobytes = /^RssAnon:\s*(\d+)/m.exec(proc(pid, 'status'))?.[1];
  return kilobytes === undefined ? undefined : Number(kilobytes) / 1024;
}

/** In MB. A process that cannot be read must not pass for a small one. */
export function memoryOf(pid) {
  const megabytes = memoryIfAlive(pid);
  if (megabytes === undefined) throw new Error(`cannot read the memory of process ${pid}`);
  return megabytes;
}

/** The most memory that a process holds from now until `done`, in MB. It may end just before that. */
export async function peakMemory(pid, done) {
  let peak = memoryOf(pid);
  const timer = setInterval(() => (peak = Math.max(peak, memoryIfAlive(pid) ?? peak)), 20);
  await done.finally(() => clearInterval(timer));
  return peak;
}

export async function containersOf({ project: label, env }) {
  if (!env.DOCKER_HOST) return [];
  const api = await openApi(env.DOCKER_HOST.replace('unix://', ''));
  const found = await api.listContainers({ all: true, filters: { label: [`sandbox.project=${label}`] } });
  return found.map(({ State }) => State);
}

const find = (...args) => execFileSync('find', args, { encoding: 'utf8' });

function groupsOf({ state }, controller: Controller = 'pids') {
  const sessions = attempt('it has gone', () => readdirSync(join(state, 'sessions'))) ?? [];
  const groups = attempt('it has gone', () => readdirSync(parentGroup(proc('self', 'cgroup'), controller).path)) ?? [];
  return groups.filter((name) => sessions.some((id) => name.startsWith(`sandbox-${id}-`)));
}

/** For a test that kills whatever would have removed them. */
export function removeGroupsOf({ state }) {
  for (const controller of ['pids', 'memory', 'cpu'] as const) {
    const { path } = parentGroup(proc('self', 'cgroup'), controller);
    for (const name of groupsOf({ state }, controller)) removeGroup(join(path, name));
  }
}

/** With no help from a later command. */
export async function expectNothingRuns(p) {
  await vi.waitFor(() => expect(processesOf(p)).toEqual([]), { timeout: 60_000, interval: 100 });
  expect(ran(p.project)).toBe('');
}

export async function expectNoLitter(p) {
  await until(async () => expect([await containersOf(p), groupsOf(p)]).toEqual([[], []]));
  expect(find(p.path('.git'), '-name', '*.lock', '-o', '-name', 'tmp_*')).toBe('');
  expect(find(p.state, '-path', `${p.state}/imports/*`, '-o', '-name', 'private-*')).toBe('');
}

/** Every commit that git confirmed inside is on the branch, and the index is not behind it. */
export function expectCommitsArrived(p) {
  const count = Number(p.git('rev-list', '--count', 'main')) - 1;
  expect(count - confirmed(p), p.git('for-each-ref')).toBeOneOf([0, 1]);
  if (count > 0) expect(Number(p.git('show', ':a.txt')) - count).toBeOneOf([0, 1]);
  p.git('fsck', '--strict', '--no-dangling');
}

export async function expectRollback(p) {
  expect(await p.sandbox(['rollback', '--yes'])).toMatchObject({ status: 0 });
  expect([p.inventory(), p.git('log', '--format=%s'), p.git('status', '-s')]).toEqual([
    p.before,
    'first',
    ' M src/b.txt\n?? notes',
  ]);
}

/** All that must hold after a fault. `sandbox ls` stands for whichever command the user runs next. */
export async function expectUnharmed(p) {
  await expectNothingRuns(p);
  expect(await p.sandbox(['ls'])).toMatchObject({ status: 0 });
  expectCommitsArrived(p);
  await expectNoLitter(p);
  await expectRollback(p);
}

export const runArguments = (engine, script, flags = []) => [
  'run',
  '--engine',
  engine,
  ...flags,
  '--',
  'bash',
  '-c',
  script,
];
