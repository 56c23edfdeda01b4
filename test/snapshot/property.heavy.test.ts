import * as fs from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyRollback } from '../../runner/session/local/rollback.js';
import { project } from './support.js';

// Few names, so that one path is often a file, then a directory, then a symlink.
const NAMES = [
  'a',
  'a.b',
  'a-',
  'b',
  ' c',
  'line\nbreak',
  '\xff\xfe',
  '\xe6\x8a\xa5',
  '%meta',
  '%2e',
  'x\\y',
  'git~1',
  '.gitmodules',
];
const path = fc.array(fc.constantFrom(...NAMES, 'a', 'a', 'b'), { minLength: 1, maxLength: 3 });
const bits = fc.integer({ min: 0, max: 0o1777 });
const step = fc.oneof(
  { weight: 3, arbitrary: fc.record({ path, write: fc.uint8Array({ maxLength: 3 }) }) },
  fc.record({ path, directory: fc.constant(true) }),
  fc.record({ path, link: fc.constantFrom('a', '..', '../a', 'nowhere') }),
  fc.record({ path, remove: fc.constant(true) }),
  fc.record({ path, mode: bits }),
  fc.record({ path, renameTo: fc.constantFrom(...NAMES) }),
);
const steps = fc.array(step, { maxLength: 25, size: 'max' });

function mutate(root, list) {
  const at = (names) => Buffer.from([root, ...names].join('/'), 'latin1');
  const stat = (names) => fs.lstatSync(at(names), { throwIfNoEntry: false });
  const remove = (names) => {
    if (!stat(names)?.isDirectory()) return stat(names) && fs.unlinkSync(at(names));
    for (const name of fs.readdirSync(at(names), 'latin1')) remove([...names, name]);
    fs.rmdirSync(at(names));
  };
  const makeDirectory = (names) => {
    if (stat(names)?.isDirectory()) return;
    remove(names);
    fs.mkdirSync(at(names));
  };
  for (const { path: names, write, directory, link, mode, renameTo } of list) {
    for (let depth = 1; depth < names.length; depth++) makeDirectory(names.slice(0, depth));
    const found = stat(names);
    if (directory) makeDirectory(names);
    else if (mode !== undefined) {
      if (found && !found.isSymbolicLink()) fs.chmodSync(at(names), mode | (found.isDirectory() ? 0o700 : 0o600));
    } else if (renameTo) {
      if (found && !stat([renameTo])) fs.renameSync(at(names), at([renameTo]));
    } else {
      if (!write || !found?.isFile()) remove(names);
      if (write) fs.writeFileSync(at(names), write);
      if (link) fs.symlinkSync(link, at(names));
    }
  }
}

const runs = { seed: Number(process.env.SEED ?? 20270104), numRuns: Number(process.env.RUNS ?? 25) };

test('any tree, after any changes, goes back to any checkpoint, and every rollback can be undone', async () => {
  const p = project({}, { git: false });
  const property = fc.asyncProperty(steps, steps, steps, async (initial, first, second) => {
    p.sh('find . -mindepth 1 -delete');
    mutate(p.project, initial);
    const start = p.inventory();
    const { record, checkpoints, end } = await p.begin();
    mutate(p.project, first);
    const [middle, { id }] = [p.inventory(), await checkpoints.take()];
    mutate(p.project, second);
    await end();
    for (const [request, expected] of [
      [{ to: id }, middle],
      [{}, start],
    ]) {
      const before = p.inventory();
      const { saved } = await applyRollback(record, request);
      expect(p.inventory()).toEqual(expected);
      if (!saved) continue;
      await applyRollback(record, { undo: true });
      expect(p.inventory()).toEqual(before);
      await applyRollback(record, request);
    }
  });
  await fc.assert(property, runs);
  p.sh('git fsck --strict', p.store());
}, 600_000);

test("whatever the user changes afterwards survives a rollback that keeps it, and an undo of one that doesn't", async () => {
  const p = project({}, { git: false });
  const property = fc.asyncProperty(steps, steps, steps, async (initial, agents, users) => {
    p.sh('find . -mindepth 1 -delete');
    mutate(p.project, initial);
    const start = p.inventory();
    const { record, end } = await p.begin();
    mutate(p.project, agents);
    await end();
    const exit = p.inventory();
    mutate(p.project, users);
    const edited = p.inventory();
    const written = Object.fromEntries(Object.entries(edited).filter(([name, entry]) => exit[name] !== entry));
    await applyRollback(record, { later: 'keep' });
    const kept = p.inventory();
    expect(kept).toMatchObject(written);
    if ((await applyRollback(record)).saved) await applyRollback(record, { undo: true });
    expect(p.inventory()).toEqual(kept);
    await applyRollback(record, { later: 'revert' });
    expect(p.inventory()).toEqual(start);
  });
  await fc.assert(property, runs);
}, 600_000);
