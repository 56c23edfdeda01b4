import { execFile } from 'node:child_process';
import { appendFileSync, cpSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { appendAudit } from '../../runner/audit/append.js';
import { SEGMENT_BYTES, segmentPath, SEGMENTS_KEPT, sessionLog } from '../../runner/audit/layout.js';
import { readAudit } from '../../runner/audit/read.js';
import { thisProcess } from '../../runner/common/processes/owner.js';
import { saveSession } from '../../runner/state/sessions.js';
import { entry, sharedWorkspace } from './support.js';

const commands = (id) => [...readAudit([sessionLog(id)])].map((found: any) => found.command);
const segment = () => segmentPath(sessionLog('one'), 'command-allowed', 0);
const patience = { timeout: 20_000 };

test('a log is private, and holds no secret in any field', () => {
  sharedWorkspace();
  const text = 'TOKEN=hunter2 deploy from-the-env';
  appendAudit([entry({ command: text, part: 'hunter2', reason: text, instead: text })], { API_KEY: 'from-the-env' });
  expect(statSync(segment()).mode & 0o777).toBe(0o600);
  expect(readFileSync(segment(), 'utf8')).not.toMatch(/hunter2|from-the-env/);
  expect(commands('one')).toEqual(['TOKEN=[redacted] deploy [redacted]']);
});

test('a huge command keeps both its ends', () => {
  sharedWorkspace();
  appendAudit([entry({ command: `TOKEN=${'x'.repeat(2e6)} echo ${'a'.repeat(2e6)}; dropdb app` })]);
  expect(commands('one')[0]).toMatch(/^TOKEN=\[redacted\] echo a+\[\d+ characters left out\]a+; dropdb app$/);
  expect(statSync(segment()).size).toBeLessThan(20_000);
});

test('a torn last line costs only itself', () => {
  sharedWorkspace();
  appendAudit([entry({ command: 'before' })]);
  appendFileSync(segment(), '{"v":1,"kind":"comm');
  expect(commands('one')).toEqual(['before']);
  appendAudit([entry({ command: 'after' })]);
  expect(commands('one')).toEqual(['before', 'after']);
});

test("a flood is bounded, and spares refusals, the session's start and other sessions", () => {
  const { state } = sharedWorkspace();
  appendAudit([entry({ session: 'two' }), entry({ command: 'first' })]);
  const flood = Array.from({ length: 800 }, () => entry({ command: 'x '.repeat(7000) }));
  appendAudit([...flood, entry({ command: 'refused', action: 'block' })]);
  for (let round = 0; round < 9; round++) appendAudit(flood);
  appendAudit([entry({ command: 'last' })]);
  const directory = join(state, sessionLog('one'));
  const bytes = readdirSync(directory).reduce((sum, name) => sum + statSync(join(directory, name)).size, 0);
  expect(bytes).toBeLessThan(SEGMENT_BYTES * (SEGMENTS_KEPT + 1));
  expect(commands('one').filter((command) => command[0] !== 'x')).toEqual(['first', 'refused', 'last']);
  expect(commands('two')).toEqual(['ls']);
}, 60_000);

test('four writers at once lose nothing, across rotations', async () => {
  const { env } = sharedWorkspace();
  const script = `
    const { appendAudit } = await import('./runner/audit/append.ts');
    for (let n = 0; n < 1000; n++) {
      appendAudit([{ ...${JSON.stringify(entry())}, command: process.pid + ':' + n, cwd: '/a'.repeat(3000) }]);
    }`;
  const args = ['--import', 'tsx', '--input-type=module', '-e', script];
  await Promise.all([1, 2, 3, 4].map(() => promisify(execFile)(process.execPath, args, { env })));
  expect(new Set(commands('one')).size).toBe(4000);
  expect(statSync(segmentPath(sessionLog('one'), 'command-allowed', 2)).size).toBeGreaterThan(0);
}, 60_000);

test('sandbox log reads format 1, in order', async () => {
  const { state, sandbox } = sharedWorkspace();
  cpSync(join(import.meta.dirname, '../fixtures/audit-v1'), state, { recursive: true });
  expect((await sandbox(['log', 'deploy'], { env: { TZ: 'UTC' } })).stdout.split('\n')).toEqual([
    '2027-01-04',
    '10:00:01  allow   make deploy',
    '10:00:01  review  dropdb app',
    '                  Drops a database. (drop-database) · denied',
    '10:00:01  allow   git status',
    '10:00:05  block   → example.com:443',
    '                  Not an allowed host.',
    '',
  ]);
  const { stdout } = await sandbox(['log', '--all', '--action', 'block', '--json']);
  expect(stdout.split('\n', 2).map((line) => JSON.parse(line))).toMatchObject([
    { v: 1, origin: 'hook', command: 'rm -rf /' },
    { v: 1, origin: 'network', host: 'example.com' },
  ]);
});

test('sandbox log shows hook calls where no session has run, with controls escaped', async () => {
  const { sandbox } = sharedWorkspace();
  expect(await sandbox(['log'])).toMatchObject({ status: 0, stdout: '', stderr: expect.stringContaining('no hook') });
  appendAudit([entry({ origin: 'hook', agent: '../codex', command: 'echo \x1b[2J\nls' })]);
  expect((await sandbox(['log'])).stdout).toContain('[../codex] echo \\x1b[2J\\nls\n');
});

test('sandbox log names an unknown session, and a later format', async () => {
  const { sandbox } = sharedWorkspace();
  expect(await sandbox(['log', 'nope'])).toMatchObject({ status: 125, stderr: expect.stringContaining('named nope') });
  appendAudit([entry()]);
  appendFileSync(segment(), '{"v":2}\n');
  expect((await sandbox(['log', '--all'])).stderr).toContain('has format 2, and this release reads 1');
});

test('sandbox log --follow prints entries as they come, until the session ends', async () => {
  const { project, start } = sharedWorkspace();
  const record = {
    id: 'one',
    name: 'one',
    project,
    engine: 'bwrap',
    command: [],
    owner: thisProcess(),
    startedAt: new Date().toISOString(),
  };
  saveSession(record);
  appendAudit([entry({ command: 'early' })]);
  const { output, done } = start(['log', '--follow', '--json']);
  await expect.poll(() => output.stdout, patience).toContain('early');
  appendAudit([entry({ command: 'late', action: 'block' })]);
  saveSession({ ...record, endedAt: new Date().toISOString() });
  const { status, stdout } = await done;
  expect([status, stdout.match(/"command":"\w+"/g)]).toEqual([0, ['"command":"early"', '"command":"late"']]);
}, 30_000);
