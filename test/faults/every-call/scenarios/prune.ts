import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runArguments } from '../../support.js';
import { expectRollbackTo, isStored, same, sessionsOf, stateOf } from '../checks.js';
import type { Scenario } from '../sweep.js';

const LONG_AGO = '2020-01-01T00:00:00.000Z';
const EXPIRING = 'only in the session that expires';

function backdate(p, id) {
  const file = join(p.state, 'sessions', id, 'session.json');
  const record = JSON.parse(readFileSync(file, 'utf8'));
  writeFileSync(file, JSON.stringify({ ...record, startedAt: LONG_AGO, endedAt: LONG_AGO }));
}

export const prune: Scenario = {
  name: 'prune',
  files: { 'a.txt': 'a\n', 'src/b.txt': 'b\n' },
  async setUp(p) {
    await p.sh(`echo '${EXPIRING}' >notes`);
    await p.sandbox(runArguments('bwrap', 'echo shared >notes; echo old >a.txt; git commit -qam old'));
    const [old] = sessionsOf(p);
    const start = await stateOf(p);
    await p.sandbox(runArguments('bwrap', 'echo new >notes; echo new >a.txt; git commit -q --amend -am new'));
    backdate(p, old);
    return { old, kept: sessionsOf(p).filter((id) => id !== old), start, end: await stateOf(p) };
  },
  command: ['prune'],
  async expectDone(p, { old, kept, end }) {
    same('the project', await stateOf(p), end);
    same('the sessions', sessionsOf(p), kept);
    same("the expired session's refs", await p.sh(`git for-each-ref refs/sandbox/keep/${old}`), '');
    same("whether the expired session's file is stored", await isStored(p, EXPIRING), false);
  },
  async expectUsable(p, { start }) {
    // The amended commit must be kept by the session that stays.
    await p.sh('git reflog expire --expire=now --all; git prune --expire=now');
    await expectRollbackTo(p, start);
  },
};
