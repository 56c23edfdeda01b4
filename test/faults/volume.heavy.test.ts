// The largest ordinary loads. FAULT_EXECS=100000 runs the full size.
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { describeEachEngine, describeEngine } from '../support/engines.js';
import { until } from '../support/terminal.js';
import { expectNothingRuns, memoryOf, peakMemory, runArguments, supervisorOf, victim } from './support.js';

const EXECS = Number(process.env.FAULT_EXECS ?? 1500);
const STEPS = 10;
/** Of each exec's own. Half of the execs lie between the samples that are compared, so keeping them would take 90 MB. */
const PAD_BYTES = Math.min(120_000, Math.ceil(180e6 / EXECS));
const GIGABYTE = 2 ** 30;

describeEachEngine('memory stays flat', (engine) => {
  test('through 1 GB of output, of which every byte arrives', { timeout: 600_000 }, async ({ annotate }) => {
    const p = victim();
    const { child, output, done } = p.start(
      runArguments(engine, `echo up; read; yes 0123456789abcde | head -c ${GIGABYTE}`),
    );
    await until(() => expect(output.stdout).toBe('up\n'));
    const [got, wanted] = [createHash('sha1'), createHash('sha1')];
    const pids = [child.pid, supervisorOf(p)];
    child.stdout.removeAllListeners('data').on('data', (chunk) => got.update(chunk));
    child.stdin.end('\n');
    const peaks = await Promise.all(pids.map((pid) => peakMemory(pid, done)));
    await annotate(`peak MB of the host and the supervisor: ${peaks.map(Math.round)}`);
    const megabyte = Buffer.alloc(2 ** 20, '0123456789abcde\n');
    for (let bytes = 0; bytes < GIGABYTE; bytes += megabyte.length) wanted.update(megabyte);
    expect([(await done).status, got.digest('hex')]).toEqual([0, wanted.digest('hex')]);
    expect(Math.max(...peaks)).toBeLessThan(200);
    await expectNothingRuns(p);
  });
});

// Verdicts take the same way on every engine.
describeEngine('bwrap', 'memory stays flat', (engine) => {
  test(
    `through ${EXECS} execs, of which every one is logged`,
    { timeout: 120_000 + 20 * EXECS },
    async ({ annotate }) => {
      const p = victim();
      const script = `pad=$(printf %0${PAD_BYTES}d 0); for step in $(seq ${STEPS}); do
      for ((i = 0; i < ${EXECS / STEPS}; i++)); do /bin/true "$step-$i-$pad"; done; echo $step; read; done`;
      const { child, output, done } = p.start(runArguments(engine, script));
      const samples = [];
      for (let step = 1; step <= STEPS; step++) {
        while (!output.stdout.endsWith(`${step}\n`) && child.exitCode === null) await sleep(20);
        samples.push([child.pid, supervisorOf(p)].map(memoryOf));
        child.stdin.write('\n');
      }
      expect(await done).toMatchObject({ status: 0 });
      for (const [at, name] of ['host', 'supervisor'].entries()) {
        const series = samples.map((sample) => Math.round(sample[at]));
        await annotate(`MB of the ${name}: ${series.join(' ')}`);
        // The young generation of the heap, and garbage that is not yet collected, grow too.
        expect(Math.min(...series.slice(-3)) - Math.max(...series.slice(0, 3)), `${name}: ${series}`).toBeLessThan(60);
      }
      // Old segments of the log are dropped, but entries are numbered.
      const numbers = p.sh(`tail -qn 1 ${p.state}/sessions/*/audit/*.jsonl`).split('\n').filter(Boolean);
      expect(Math.max(...numbers.map((line) => JSON.parse(line).seq)) + 1).toBe(EXECS + 2);
      await expectNothingRuns(p);
    },
  );
});
