import { existsSync } from 'node:fs';
import { inventory } from '../../../snapshot/support.js';
import { runArguments } from '../../support.js';
import { expectRollbackTo, isStored, same, stateOf } from '../checks.js';
import type { Scenario } from '../sweep.js';

const FILES = { '.gitignore': '*.local\n', 'a.txt': 'a\n', 'src/b.txt': 'b\n', 'data.local': 'ignored\n' };
const DRAFT = 'in no checkpoint but the one before its removal';
const WORK = `set -e; echo agent >a.txt; echo '${DRAFT}' >draft; rm draft data.local; echo last >last.txt`;

async function setUp(p) {
  await p.sh('echo staged >src/b.txt; git add src; echo unsaved >src/b.txt; ln -s a.txt link; mkdir empty');
  return stateOf(p);
}

async function expectDraftSaved(p) {
  if (!existsSync(p.path('data.local'))) same('whether what rm removed has a copy', await isStored(p, DRAFT), true);
}

/** The store's making, the first snapshot, one before a removal, and the last. */
const inSession: Scenario = {
  name: 'checkpoint',
  files: FILES,
  setUp,
  command: runArguments('bwrap', WORK),
  afterFault: expectDraftSaved,
  async recover(p, start) {
    // Whatever the command got to do can be taken back.
    if (inventory(p.project)['/a.txt'] !== start.files['/a.txt']) await expectRollbackTo(p, start);
    else same('the project, in which nothing ran', await stateOf(p), start);
    await p.sandbox(this.command);
  },
  async expectDone(p) {
    await expectDraftSaved(p);
    same('whether the last checkpoint was taken', await isStored(p, 'last'), true);
  },
  expectUsable: expectRollbackTo,
};

const byHand: Scenario = {
  name: 'checkpoint-by-hand',
  files: FILES,
  async setUp(p) {
    const start = await setUp(p);
    await p.sandbox(runArguments('bwrap', WORK));
    await p.sh('echo mine >src/mine.txt; git add -A; git commit -qm mine');
    return { start, saved: await stateOf(p) };
  },
  command: ['checkpoint', '--json'],
  async recover(p, known) {
    known.id = JSON.parse(await p.sandbox(this.command)).id;
  },
  async expectDone(p, { saved }) {
    same('the project', await stateOf(p), saved);
    same('whether the new file has a copy', await isStored(p, 'mine'), true);
  },
  async expectUsable(p, { start, saved, id }) {
    await expectRollbackTo(p, start, ['--include-mine']);
    await expectRollbackTo(p, saved, ['--include-mine', '--to', String(id)]);
  },
};

export const checkpoints = [inSession, byHand];
