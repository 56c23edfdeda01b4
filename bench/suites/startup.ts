import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findEndpoint } from '../../runner/engine/docker/endpoint.js';
import { readHost } from '../../runner/host/host.js';
import { BIN, peer, race, repository, type Row, run } from '../harness.js';

const ROUNDS = 21;
const SMALL = 100;
const LARGE = 50_000;

function sandbox(engine: string, cwd: string): () => string {
  return () => run(process.execPath, [BIN, 'run', '--engine', engine, '--', 'true'], { cwd });
}

function ratio(work: string, ours: number, name: string, value: number, most: number): Row {
  return { work, unit: 'ms', ours, baseline: { name, value }, goal: `at most ${most}x`, met: ours <= most * value };
}

function largeProjectRow(engine: string, small: number, large: number): Row {
  const baseline = { name: `${SMALL} files`, value: small };
  const work = `run -- true on ${engine}, 50,000 unchanged files`;
  return { work, unit: 'ms', ours: large, baseline, goal: 'at most 150 ms more', met: large - small <= 150 };
}

async function* onBwrap(small: string, large: string): AsyncIterable<Row> {
  const srt = join(peer('@anthropic-ai/sandbox-runtime@0.0.84'), '.bin/srt');
  const ms = await race(ROUNDS, {
    small: sandbox('bwrap', small),
    large: sandbox('bwrap', large),
    srt: () => run(process.execPath, [srt, '-c', 'true'], { cwd: small }),
  });
  yield ratio('run -- true on bwrap', ms.small, 'srt -c true', ms.srt, 0.5);
  yield largeProjectRow('bwrap', ms.small, ms.large);
}

async function* onDocker(scratch: string, small: string, large: string): AsyncIterable<Row> {
  const cli = join(peer('@devcontainers/cli@0.93'), '.bin/devcontainer');
  const image = run(process.execPath, [BIN, 'image'], { cwd: small }).trim();
  const folder = join(scratch, 'devcontainer');
  mkdirSync(folder);
  writeFileSync(join(folder, '.devcontainer.json'), JSON.stringify({ image, runArgs: ['--network=none'] }));
  const devcontainer = (verb: string, ...rest: string[]): string =>
    run(process.execPath, [cli, verb, '--workspace-folder', folder, ...rest]);
  let container: string | undefined;
  const remove = (): unknown => container && run('docker', ['rm', '--force', container]);
  // Removing the dev container has a lane of its own, so that it is not counted against the peer.
  const ms = await race(ROUNDS, {
    small: sandbox('docker', small),
    large: sandbox('docker', large),
    bare: () => run('docker', ['run', '--rm', '--network', 'none', image, 'true']),
    devcontainer() {
      container = (JSON.parse(devcontainer('up')) as { containerId: string }).containerId;
      devcontainer('exec', 'true');
    },
    remove,
  });
  yield ratio('run -- true on Docker', ms.small, 'devcontainer up + exec', ms.devcontainer, 0.33);
  yield ratio('run -- true on Docker', ms.small, 'docker run --rm', ms.bare, 1.6);
  yield largeProjectRow('Docker', ms.small, ms.large);

  const inSmall = (...args: string[]): string => run(process.execPath, [BIN, ...args], { cwd: small });
  container = (JSON.parse(devcontainer('up')) as { containerId: string }).containerId;
  inSmall('run', '--engine', 'docker', '--detach', '--name', 'bench', '--', 'sleep', '600');
  const exec = await race(ROUNDS, {
    ours: () => inSmall('exec', 'bench', '--', 'true'),
    devcontainer: () => devcontainer('exec', 'true'),
  }).finally(() => {
    remove();
    inSmall('stop', 'bench');
  });
  yield ratio('exec -- true on Docker', exec.ours, 'devcontainer exec', exec.devcontainer, 0.2);
}

/** Each of our runs includes its snapshot and its gate. srt needs socat and ripgrep. */
export default async function* startup(scratch: string): AsyncIterable<Row> {
  const [small, large] = [repository(scratch, SMALL), repository(scratch, LARGE)];
  yield* onBwrap(small, large);
  const endpoint = await findEndpoint(readHost());
  if ('problem' in endpoint) console.error(`No Docker rows: ${endpoint.problem}`);
  else yield* onDocker(scratch, small, large);
}
