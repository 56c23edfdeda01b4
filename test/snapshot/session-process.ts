// A session with no container, as a process of its own: `node BUNDLE SCRIPT` snapshots the current directory and runs SCRIPT.
import { execFileSync } from 'node:child_process';
import { thisProcess } from '../../runner/common/processes/owner.js';
import { DEFAULT_SETTINGS } from '../../runner/config/values.js';
import { startCheckpoints } from '../../runner/session/checkpoints.js';
import { saveSession } from '../../runner/state/sessions.js';

async function main(script) {
  const [id, startedAt] = [`s${Date.now()}-${process.pid}`, new Date().toISOString()];
  const record = { id, name: id, project: process.cwd(), engine: 'none', command: [], owner: thisProcess(), startedAt };
  saveSession(record);
  const reporter = { notice: console.error, progress: () => console.log('progress') };
  const checkpoints = startCheckpoints({ record, settings: DEFAULT_SETTINGS, reporter });
  await checkpoints.first;
  execFileSync('bash', ['-ec', script]);
  await checkpoints.finish();
  saveSession({ ...record, endedAt: new Date().toISOString() });
}

main(process.argv[2]).catch((error) => {
  console.error(error.message);
  process.exitCode = 125;
});
