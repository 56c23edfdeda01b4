// Set SANDBOX_BENCH_COMMANDS to a file of `{command, cwd?}` lines to measure on commands of your own.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { classify } from '../../runner/classifier/classify.js';
import { packageFile } from '../../runner/common/package-files.js';
import { classifierContext } from '../../runner/config/classifier-context.js';
import { readHost } from '../../runner/host/host.js';
import { peer, percentile, race, repository, type Row } from '../harness.js';

const PEER = 'cc-safety-net@2.4.5';
/** The peer takes a millisecond or more a command, so it gets an even sample. */
const PEER_SAMPLE = 2000;
const EXECS = [
  ['true'],
  ['sed', '-e', 's/a/b/', 'Makefile'],
  ['rm', '-f', 'conftest.o'],
  ['gcc', '-O2', '-c', 'a.c', '-o', 'a.o'],
  ['git', 'rev-parse', 'HEAD'],
  ['sh', '-c', 'gcc -c a.c && echo done'],
];

function microseconds<Item>(items: readonly Item[], work: (item: Item) => unknown): number[] {
  for (const item of items.slice(0, 500)) work(item);
  return items.map((item) => {
    const start = performance.now();
    work(item);
    return (performance.now() - start) * 1000;
  });
}

function readCommands(project: string): string[] {
  const lines = readFileSync(process.env.SANDBOX_BENCH_COMMANDS ?? packageFile('test/classifier/cases.jsonl'), 'utf8')
    .trim()
    .split('\n');
  const commands = lines.map((line) => {
    const { command, cwd } = JSON.parse(line) as { command: string; cwd?: string };
    return cwd ? command.replaceAll(cwd, project) : command;
  });
  return Array.from({ length: Math.ceil(4000 / commands.length) }, () => commands).flat();
}

export default async function* suite(scratch: string): AsyncIterable<Row> {
  const project = repository(scratch, 200);
  writeFileSync(join(project, 'unsaved.txt'), 'work');
  const context = await classifierContext(readHost(), { cwd: project });
  const commands = readCommands(project);
  const entry = join(peer(PEER), 'cc-safety-net/dist/api.js');
  const { checkCommand } = (await import(pathToFileURL(entry).href)) as {
    checkCommand(input: { command: string; cwd: string }): unknown;
  };

  const ours = microseconds(commands, (command) => classify({ command }, context));
  const sample = commands.filter((_, at) => at % Math.ceil(commands.length / PEER_SAMPLE) === 0);
  const theirs = microseconds(sample, (command) => checkCommand({ command, cwd: project }));
  const beside = (fraction: number): Pick<Row, 'unit' | 'ours' | 'baseline'> => ({
    unit: 'µs',
    ours: percentile(ours, fraction),
    baseline: { name: PEER, value: percentile(theirs, fraction) },
  });
  const median = percentile(ours, 0.5);
  yield {
    work: 'a verdict, median',
    ...beside(0.5),
    goal: 'under 50 µs, and 20x',
    met: median < 50 && median * 20 <= percentile(theirs, 0.5),
  };
  yield { work: 'a verdict, p99', ...beside(0.99), goal: 'under 1 ms', met: percentile(ours, 0.99) < 1000 };

  const inside = { ...context, inside: true };
  const execs = Array.from({ length: 2000 }, () => EXECS).flat();
  const exec = percentile(
    microseconds(execs, (argv) => classify({ argv, file: `/usr/bin/${argv[0]}` }, inside)),
    0.5,
  );
  yield { work: "a build's exec at the gate, median", unit: 'µs', ours: exec, goal: 'under 20 µs', met: exec < 20 };

  const script = (bytes: number): string => {
    let text = '';
    for (let line = 0; text.length < bytes; line++)
      text += `V${line}=$(grep -c x f${line}.txt); [ "$V${line}" ] && echo ok | tee -a o${line}.log\n`;
    return text;
  };
  const [small, large] = [script(100_000), script(1_000_000)];
  const times = await race(3, {
    small: () => classify({ command: small }, context),
    large: () => classify({ command: large }, context),
  });
  yield {
    work: 'a 1 MB script',
    unit: 'ms',
    ours: times.large,
    baseline: { name: '100 KB', value: times.small },
    goal: 'linear: under 15x',
    met: times.large < times.small * 15,
  };
}
