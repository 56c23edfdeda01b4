import { existsSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { describeEngine } from '../../support/engines.js';
import { describeCounts, describeFailures } from './report.js';
import { checkpoints } from './scenarios/checkpoint.js';
import { imports } from './scenarios/import.js';
import { merges } from './scenarios/merge.js';
import { prune } from './scenarios/prune.js';
import { removals } from './scenarios/rm.js';
import { rollbacks } from './scenarios/rollback.js';
import { newWorktree } from './scenarios/worktree.js';
import { compileInjector } from './scratch.js';
import { sweep } from './sweep.js';

const { RUNS, TRIAL } = process.env;
const SCENARIOS = [...imports, ...merges, ...removals, newWorktree, ...checkpoints, ...rollbacks, prune];
const chosen = SCENARIOS.filter(({ name }) => !TRIAL || TRIAL.startsWith(`${name}:`));

describeEngine('bwrap', 'a fault at any file-system call', () => {
  let [programs, scratch, injector] = [];
  beforeAll(() => {
    // /dev/shm is quick, but may not allow programs.
    programs = mkdtempSync('/var/tmp/sandbox-test-');
    scratch = realpathSync(mkdtempSync(join(existsSync('/dev/shm') ? '/dev/shm' : '/var/tmp', 'sandbox-test-')));
    injector = compileInjector(programs);
  });
  afterAll(() => [programs, scratch].forEach((path) => rmSync(path, { recursive: true, force: true })));

  // Every command that a trial runs has a time limit of its own.
  for (const scenario of chosen) {
    test(`loses nothing in ${scenario.name}`, { timeout: 0 }, async () => {
      const result = await sweep(scenario, scratch, injector);
      const { faultless, trials } = result;
      if (TRIAL) console.log(faultless.calls.map((call, at) => `${at + 1} ${call}`).join('\n'));
      const failures = describeFailures(scenario.name, [faultless, ...trials]);
      // A long sweep that is cut short has still told what it found.
      if (RUNS || TRIAL) console.log(`${describeCounts(scenario.name, result)}\n${failures}`);
      if (failures) expect.fail(`\n${failures}`);
      expect(faultless.calls.length).toBeGreaterThan(10);
    });
  }
});
