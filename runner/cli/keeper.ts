import { ignoring } from '../common/debug.js';
import { SandboxError } from '../common/errors.js';
import { builtInEngine } from '../engine/table.js';
import { recoverImports } from '../git/import/recover.js';
import { readHost } from '../host/host.js';
import { startServer } from '../server/server.js';
import * as sessions from '../session/api/sessions.js';
import { prepareKeeper, publishedUrl } from '../team/keeper.js';
import type { Main } from './support/define-verb.js';
import { stderrReporter } from './support/output.js';

export const main: Main = async () => {
  if (builtInEngine() !== 'compose')
    throw new SandboxError('`keeper` runs only as a service. `sandbox init --compose` writes it.');
  const stopped = new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
  const reporter = stderrReporter();
  const host = readHost();
  await prepareKeeper(host);
  await recoverImports(reporter);
  const server = await startServer({ bind: '0.0.0.0', reporter });
  console.log(`Dashboard  ${publishedUrl(host, server.dashboard)}`);
  await stopped;
  const running = (await sessions.list()).filter(({ state }) => state === 'running');
  await Promise.all(
    running.map((session) => sessions.stop(session, reporter).catch(ignoring('it ends with the container'))),
  );
  await server.close();
  return 0;
};
