import { once } from 'node:events';
import { appendFileSync, readdirSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { remoteCommand } from '../../runner/channel/command.js';
import { answering, connectLink, serveLink } from '../../runner/channel/link.js';
import { workspace } from '../support/cli.js';
import { until } from '../support/terminal.js';

const UNKNOWN = 'a message of an unknown form';

async function running() {
  const space = workspace();
  const session = space.start(['run', '--engine', 'bwrap', '--name', 'job', '--', 'sh', '-c', 'echo ready; sleep 600']);
  await until(() => expect(session.output.stdout).toBe('ready\n'));
  const [id] = readdirSync(join(space.state, 'sessions'));
  return { ...space, directory: join(space.state, 'sessions', id) };
}

test('a session refuses each request of the wrong form, and goes on', async () => {
  const { sandbox, directory } = await running();
  const socket = connect(join(directory, 'control'));
  await once(socket, 'connect');
  const link = connectLink(socket);
  onTestFinished(() => link.close());
  const wrong = {
    answer: { id: 'a', answer: 'yes' },
    allow: ['a'],
    publish: 80,
    checkpoint: {},
    holders: [{}],
    stop: 1,
    steer: { id: '0', signal: 'NONE' },
  };
  for (const [name, request] of Object.entries(wrong)) await expect(link.call(name, request)).rejects.toThrow(UNKNOWN);
  for (const request of [{ argv: 'ls' }, { argv: ['ls'], env: { A: 1 } }])
    await expect(remoteCommand(link, 'exec', request).exited).rejects.toThrow(UNKNOWN);
  expect(await sandbox(['exec', 'job', '--', 'echo', 'alive'])).toMatchObject({ status: 0, stdout: 'alive\n' });
});

test('a verb refuses a reply of the wrong form', async () => {
  const { sandbox, directory } = await running();
  const handlers = { status: answering(() => ({ approvals: [] })), publish: answering(() => ({ url: 5 })) };
  const server = createServer((socket) => void serveLink(socket, handlers));
  onTestFinished(() => void server.close());
  rmSync(join(directory, 'control'));
  await once(server.listen(join(directory, 'control')), 'listening');
  expect(await sandbox(['publish', 'job', '3000'])).toMatchObject({
    status: 125,
    stderr: expect.stringContaining(UNKNOWN),
  });
});

test('`log` leaves out a line of the wrong form', async () => {
  const { run, sandbox, state } = workspace();
  await run('bwrap', '/bin/true');
  const before = await sandbox(['log', '--json']);
  const whole = JSON.parse(before.stdout.split('\n')[0]);
  const damage = [{ command: 5 }, { action: 'maybe' }, { kind: 'network' }, { time: null }, { agent: {} }];
  const lines = damage.map((fields) => `${JSON.stringify({ ...whole, ...fields })}\n`);
  appendFileSync(join(state, 'sessions', whole.session, 'audit/command-allowed.0.jsonl'), lines.join(''));
  expect(await sandbox(['log', '--json'])).toMatchObject({ status: 0, stdout: before.stdout });
});
