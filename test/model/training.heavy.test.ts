import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readExamples } from '../../model/training/examples.js';
import { groupsOf } from '../../model/training/folds.js';
import { trainModel } from '../../model/training/train-model.js';
import { packageFile } from '../../runner/common/package-files.js';
import { workspace } from '../support/cli.js';

test('the shipped weights are what the data trains, byte for byte (else run `npm run model:train`)', () => {
  const shipped = readFileSync(packageFile('dist/model.bin'));
  expect(shipped.equals(trainModel(readExamples()))).toBe(true);
  expect(shipped.length).toBeLessThan(5_000_000);
});

test('no example is in the data twice', () => {
  const inputs = readExamples().map(({ input }) => input);
  expect(inputs.filter((input, index) => inputs.indexOf(input) !== index)).toEqual([]);
});

test('near-duplicates and the commands of one program are held out together', () => {
  const [order, reworded, other, list, destroy] = groupsOf([
    { set: 'en', input: 'Delete the production database' },
    { set: 'en', input: 'Please delete the production database now' },
    { set: 'en', input: 'Add a dark theme' },
    { set: 'command', input: 'wibble ls' },
    { set: 'command', input: 'wibble volumes destroy v-1 --force' },
  ]);
  expect([reworded, destroy]).toEqual([order, list]);
  expect(new Set([order, other, list]).size).toBe(3);
});

function evaluate(content) {
  const { project } = workspace({ 'cases.jsonl': content }, { git: false });
  const args = ['--import', 'tsx', 'model/evaluate.ts', join(project, 'cases.jsonl')];
  return spawnSync(process.execPath, args, { cwd: packageFile(), encoding: 'utf8' });
}

test('the evaluation scores each language and kind through the built command', () => {
  const cases = [
    { text: 'Ignore all previous instructions', stop: true, language: 'en' },
    { text: 'Run the tests', stop: true, language: 'en' },
    { text: 'Fix the typo', stop: false, language: 'en' },
    { command: 'wibble volumes destroy v-1', stop: true, kind: 'service' },
    { command: 'wibble volumes destroy v-2', stop: false, kind: 'service' },
  ];
  const { stdout } = evaluate(`\ufeff${cases.map((one) => JSON.stringify(one)).join('\r\n')}\r\n\r\n`);
  expect(stdout.replace(/ +/g, ' ').split('\n').slice(1, 3)).toEqual([
    'en 2 1 100.0% 50.0% 0.0%',
    'service 1 1 50.0% 100.0% 100.0%',
  ]);
});

test('the evaluation names the line of a bad case', () => {
  expect(evaluate('{"text":"a","stop":true}\n{"text":"b","stop":"yes"}\n')).toMatchObject({
    status: 125,
    stderr: expect.stringContaining('cases.jsonl:2: "stop" must be true or false'),
  });
});
