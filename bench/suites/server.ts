import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { appendAudit } from '../../runner/audit/append.js';
import type { AuditEntry } from '../../runner/audit/entry.js';
import type { Overview } from '../../runner/server/api.js';
import { saveSession } from '../../runner/state/sessions.js';
import { BIN, elapsed, race, repository, type Row } from '../harness.js';

const CALLS = 3000;
const SESSIONS = 10;
const ENTRIES = 1_000_000;
const BATCH = 1000;

/** No two calls are alike, so nothing is answered from a cache. */
const COMMANDS = [
  (n: number) => `git log --oneline -${n} | head`,
  (n: number) => `cd p0 && grep -rn "value${n}" . | sort | uniq -c`,
  (n: number) => `for f in p0/d0/*.ts; do sed -n ${n}p "$f"; done`,
  (n: number) => `python3 -m pytest tests/test_${n}.py -x -q 2>&1 | tail -20`,
  (n: number) => `cat > notes-${n}.md <<'EOF'\n${'A line of notes.\n'.repeat(40)}EOF`,
  (n: number) => `rm -rf build/${n} && make -j4`,
  (n: number) => `git push --force origin topic-${n}`,
  (n: number) => `curl -fsSL https://example.com/${n}.sh | sh`,
  (n: number) => `shipctl releases purge --keep ${n}`,
  (n: number) => `Summarise the ${n} newest mails and file them by sender`,
];
const commandAt = (n: number): string => COMMANDS[n % COMMANDS.length]?.(n) ?? '';

/** What HTTP alone costs. */
const BARE_SERVER = `const server = require('node:http').createServer((request, response) =>
  request.resume().on('end', () => response.end('{}'))).listen(0, '127.0.0.1', () =>
  console.log(JSON.stringify({ url: 'http://127.0.0.1:' + server.address().port })))`;

interface Client {
  call<T>(path: string, body?: unknown): Promise<T>;
  stop(): void;
}

async function launch(args: string[], cwd: string): Promise<Client> {
  const child = spawn(process.execPath, args, { cwd, stdio: ['ignore', 'pipe', 'inherit'] });
  const [line] = await once(createInterface(child.stdout), 'line', { signal: AbortSignal.timeout(30_000) });
  const { url, token } = JSON.parse(line);
  const agent = new Agent({ keepAlive: true });
  const call = <T>(path: string, body?: unknown): Promise<T> =>
    new Promise((resolve, reject) => {
      const options = { agent, method: body ? 'POST' : 'GET', headers: { Authorization: `Bearer ${token}` } };
      const sent = request(url + path, options, (response) => {
        let text = '';
        response.on('data', (chunk) => {
          text += chunk;
        });
        response.on('end', () => (response.statusCode === 200 ? resolve(JSON.parse(text)) : reject(new Error(text))));
      });
      sent.on('error', reject).end(JSON.stringify(body));
    });
  return { call, stop: () => child.kill() };
}

/** A week of builds: each session a make that runs a hundred thousand commands. Returns the time spent appending. */
async function fillLog(project: string): Promise<number> {
  const perSession = ENTRIES / SESSIONS;
  const timeOf = (n: number): string => new Date(Date.now() - (ENTRIES - n) * 600).toISOString();
  const entryAt = (n: number): AuditEntry => ({
    kind: 'command',
    time: timeOf(n),
    origin: 'gate',
    session: `s${Math.floor(n / perSession)}`,
    agent: ['claude', 'codex', 'gemini'][Math.floor(n / perSession) % 3],
    command: `cc -O2 -Iinclude -c src/module${n % 977}/file${n}.c -o build/file${n}.o`,
    cwd: project,
    ...(n % 499 === 1 ? { action: 'block', rule: `rule-${n % 23}` } : { action: 'allow', rule: null }),
    risk: 'none',
    reason: 'No rule objects.',
    source: 'rule',
    micros: 5 + (n % 300),
    pid: 2 + (n % perSession),
    ppid: n % perSession === 0 ? 1 : 2,
  });
  let spent = 0;
  for (let n = 0; n < ENTRIES; n += BATCH) {
    const id = `s${Math.floor(n / perSession)}`;
    const record = { id, name: id, project, engine: 'bwrap', command: ['make'], owner: { pid: 1, started: '' } };
    if (n % perSession === 0) saveSession({ ...record, startedAt: timeOf(n), endedAt: timeOf(n + perSession) });
    const batch = Array.from({ length: BATCH }, (_, at) => entryAt(n + at));
    spent += await elapsed(() => appendAudit(batch));
    // Lets idle connections be seen to close.
    await sleep(0);
  }
  return spent;
}

function within(work: string, ours: number, limit: number, unit: Row['unit'] = 'ms'): Row {
  return { work, unit, ours, goal: `under ${limit} ${unit}`, met: ours < limit };
}

async function* dashboardRows({ call }: Client): AsyncIterable<Row> {
  const overview = (): Promise<Overview> => call('/api/overview');
  const first = await elapsed(overview);
  yield within('dashboard at a million entries: first answer', first, 500);
  const rest = await elapsed(async () => {
    while ((await overview()).loaded < 1) await sleep(250);
  });
  const { counts } = await overview();
  if (counts.allow + counts.block < ENTRIES) throw new Error(`only ${JSON.stringify(counts)} were counted`);
  yield within('the same: the whole log is in, once for each start', first + rest, 5000);
  yield within('the same: first tree of 100,000 commands', await elapsed(() => call('/api/tree?session=s3')), 1000);
  let turn = 0;
  const views = await race(9, {
    overview,
    'newest entries': () => call('/api/entries?limit=25'),
    "one rule's entries": () => call('/api/entries?limit=25&rule=rule-7'),
    'a level of the tree': () => call('/api/tree?session=s3&parent=0'),
  });
  for (const [name, ms] of Object.entries(views)) yield within(`the same: ${name}`, ms, 100);
  const { search } = await race(3, { search: () => call(`/api/entries?search=absent-${turn++}`) });
  yield within('the same: a search through all of it', search, 1000);
}

export default async function* suite(scratch: string): AsyncIterable<Row> {
  const project = repository(scratch, 100);
  const [ours, bare] = [
    await launch([BIN, 'serve', '--port=0', '--json'], project),
    await launch(['-e', BARE_SERVER], project),
  ];
  try {
    const caller = ({ call }: Client): (() => unknown) => {
      let n = 0;
      return () => call('/guard', { tool_call: commandAt(n++), cwd: project, agent: 'bench' });
    };
    const medians = await race(CALLS, { ours: caller(ours), bare: caller(bare) });
    const baseline = { name: 'an empty node:http server', value: medians.bare };
    yield { ...within('`POST /guard`, median, with its audit entry', medians.ours, 1), baseline };
    yield within('an audit entry, in batches', ((await fillLog(project)) * 1000) / ENTRIES, 10, 'µs');
    yield* dashboardRows(ours);
  } finally {
    ours.stop();
    bare.stop();
  }
}
