import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { answering, connectLink, serveLink } from '../../runner/channel/link.js';

async function linkTo(handlers) {
  const server = createServer({ noDelay: true }, (socket) => void serveLink(socket, handlers));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const link = connectLink(connect({ port: (server.address() as any).port, host: '127.0.0.1', noDelay: true }));
  onTestFinished(() => (link.close(), void server.close()));
  return link;
}

const closing = (stream) => new Promise((resolve) => stream.on('close', resolve));

test.each([
  ['dropped', (stream) => stream.destroy()],
  ['aborted', (stream) => stream.destroy(new Error('aborted'))],
])('a link outlives thousands of streams that are %s, and each closes at both ends', async (_, drop) => {
  const served = [];
  const link = await linkTo({
    hold: (stream) => void (served.push(closing(stream)), stream.resume().write('x')),
    ping: answering(() => 'pong'),
  });
  async function openAndDrop() {
    const stream = link.open('hold');
    await once(stream, 'data');
    drop(stream);
    await closing(stream);
  }
  for (let round = 0; round < 30; round++) await Promise.all(Array.from({ length: 100 }, openAndDrop));
  expect(await link.call('ping')).toBe('pong');
  expect(await Promise.all(served)).toHaveLength(3000);
});

test('what was sent before a stream was dropped reaches a slow reader, and an abort is no clean end', async () => {
  const reads = [];
  const read = (stream) => sleep(200, stream.pause()).then(async () => (await text(stream)).length);
  const link = await linkTo({ slow: (stream) => void reads.push(read(stream).catch(() => 'broken')) });
  const [whole, cut] = [link.open('slow'), link.open('slow')];
  whole.end('x'.repeat(100_000), () => whole.destroy());
  cut.write('half', () => cut.destroy());
  await expect.poll(() => reads).toHaveLength(2);
  expect(await Promise.all(reads)).toEqual([100_000, 'broken']);
});
