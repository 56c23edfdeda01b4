// Well-formed work in amounts that no real program needs. The host must stay small, and the session usable.
import { once } from 'node:events';
import http from 'node:http';
import { Duplex, PassThrough, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { jsonFrame } from '../../runner/channel/frames.js';
import { answering, serveLink } from '../../runner/channel/link.js';
import { connectInside } from '../../runner/session/inside.js';
import { listSessions } from '../../runner/state/sessions.js';
import { writeFiles } from '../support/cli.js';
import { describeEngine } from '../support/engines.js';
import { listen } from '../support/servers.js';
import { WITH_BIN } from '../support/stand-ins.js';
import { until } from '../support/terminal.js';
import { expectNothingRuns, memoryOf, peakMemory, runArguments, supervisorOf, victim } from './support.js';

const MOST_MB = 300;

function channel() {
  const [up, down] = [new PassThrough(), new PassThrough()];
  const pair = (readable, writable) => Duplex.from({ readable, writable }).on('error', () => {});
  let isReading = true;
  const toFar = new Writable({
    write(chunk, _, taken) {
      if (isReading) down.write(chunk, taken);
    },
  });
  const container = { stream: pair(up, toFar), ended: Promise.resolve(''), stop: async () => {} };
  return { container, far: pair(down, up), stopReading: () => (isReading = false) };
}

test('a supervisor that asks without reading the answers is ended', async () => {
  const { container, far } = channel();
  const inside = connectInside(container, {} as any, ({ id }: any) =>
    inside.answer({ id, refusal: 'no'.repeat(5000) }),
  );
  const verdict = { action: 'review', risk: 'high', rule: 'r', reason: '', source: 'rule' };
  const exec = { verdict, command: 'x', cwd: '/', at: 0, micros: 0, pid: 2 };
  const events = async (stream) => {
    for (let id = 0; id < 30_000; id++)
      if (!stream.write(jsonFrame({ type: 'held', id, exec, argv: ['x'], parents: [] }))) await once(stream, 'drain');
    stream.end();
  };
  void serveLink(far, { events });
  expect((await inside.lost).message).toContain('does not read');
});

test('a supervisor that announces connections and reads nothing is not heard either', async () => {
  const { container, far, stopReading } = channel();
  const inside = connectInside(container, {} as any, () => {});
  const events = await new Promise<any>(
    (resolve) => void serveLink(far, { events: resolve, listen: answering(() => {}) }),
  );
  let accepted = 0;
  await inside.listen(80, (socket) => (accepted++, socket.destroy()));
  stopReading();
  for (let id = 0; id < 5000; id++) events.write(jsonFrame({ type: 'connection', id, port: 80 }));
  await sleep(1000);
  expect([accepted > 0, accepted < 2500]).toEqual([true, true]);
  await inside.stop();
});

// The host's side of these is the same on every engine.
describeEngine('bwrap', 'a flood', (engine) => {
  test('of huge execs that wait for a person is refused past a limit', { timeout: 300_000 }, async () => {
    const p = victim();
    const script = `${WITH_BIN} pad=$(printf %0100000d 0); 
      for i in $(seq 200); do (dropdb $i $pad $pad $pad $pad $pad $pad $pad $pad $pad $pad 2>>refused) & done
      until grep -qs 'Too many' refused; do sleep 0.2; done; sleep 2; echo >flooded; sleep 600`;
    await p.sandbox(['run', '--detach', ...runArguments(engine, script).slice(1)]);
    const [{ owner }] = listSessions();
    try {
      const flooded = expect
        .poll(() => memoryOf(owner.pid) > MOST_MB || p.sh('ls').includes('flooded'), { timeout: 200_000 })
        .toBe(true);
      expect(await peakMemory(owner.pid, Promise.resolve(flooded))).toBeLessThan(MOST_MB);
      expect(await p.sandbox(['exec', '--', 'echo', 'usable'])).toMatchObject({ status: 0, stdout: 'usable\n' });
    } finally {
      await p.sandbox(['stop']);
    }
    await expectNothingRuns(p);
  });

  test('of execs, while the host is suspended, waits for it', async () => {
    const p = victim();
    const script =
      'pad=$(printf %0100000d 0); echo up; sleep 1; for i in $(seq 1000); do /bin/true $i $pad; echo $i >count; done';
    const { child, output, done } = p.start(runArguments(engine, script));
    await until(() => expect(output.stdout).toBe('up\n'));
    child.kill('SIGSTOP');
    const count = () => Number(p.sh('cat count || :'));
    await until(() => expect(count()).toBeGreaterThan(0));
    for (let last = -1; last !== (last = count());) await sleep(1000);
    const [unlogged, held] = [count(), memoryOf(supervisorOf(p))];
    child.kill('SIGCONT');
    expect([(await done).status, count()]).toEqual([0, 1000]);
    expect(unlogged, `the supervisor held ${held} MB`).toBeLessThan(200);
  });

  /** Runs a Node program inside, which can reach one server of ours that never answers. */
  async function connecting(program) {
    const p = victim();
    const seen = { open: 0, most: 0 };
    const server = http
      .createServer({ requestTimeout: 0 }, () => {})
      .on('connection', (socket) => {
        seen.most = Math.max(seen.most, ++seen.open);
        socket.on('close', () => seen.open--);
      });
    const port = await listen(server);
    writeFiles(p.project, {
      'flood.cjs': `const dial = () => require('net').connect(31280, '127.0.0.1').on('error', () => {});
        const target = '127.0.0.1:${port}'; ${program}; setTimeout(() => process.exit(), 4000);`,
    });
    const script = `${process.execPath} flood.cjs; sleep 0.5; exec 3<>/dev/tcp/127.0.0.1/31280; printf 'GET /x HTTP/1.1\\r\\n\\r\\n' >&3; head -c 12 <&3`;
    const { child, done } = p.start(runArguments(engine, script, ['--allow-host', `127.0.0.1:${port}`]));
    const peak = await peakMemory(child.pid, done);
    expect(await done).toMatchObject({ status: 0, stdout: 'HTTP/1.1 404' });
    return { peak, upstream: seen.most };
  }

  test('of connections is cut off at the limit', async () => {
    const { peak } = await connecting(`for (let i = 0; i < 5000; i++) dial().write('GET /' + 'x'.repeat(8000))`);
    expect(peak).toBeLessThan(MOST_MB);
  });

  test('of requests on one connection does not become a flood of connections', async () => {
    const { peak, upstream } = await connecting(
      `dial().write(('GET http://' + target + '/ HTTP/1.1\\r\\n\\r\\n').repeat(100000))`,
    );
    expect(upstream).toBeLessThan(100);
    expect(peak).toBeLessThan(MOST_MB);
  });
});
