import { expect, test } from 'vitest';
import { applyRollback } from '../../runner/session/local/rollback.js';
import { many, project } from './support.js';

test('of 30,000 files only the one that changed is written', async () => {
  const p = project(
    many(30_000, (i) => `d${i % 300}/f${i}`),
    { git: false },
  );
  const { record } = await p.session('echo changed >d7/f7');
  p.sh('touch ../mark; sleep 0.02');
  await applyRollback(record);
  expect(p.sh('find . -cnewer ../mark | sort')).toBe('./d7\n./d7/f7');
  expect(p.read('d7/f7')).toBe('file 7\n');
});
