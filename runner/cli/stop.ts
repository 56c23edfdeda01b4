import { ignoring } from '../common/debug.js';
import { printable } from '../common/text.js';
import { callSession } from '../session/control/client.js';
import { nameWithPid, TELL_AFTER_MS, UnansweringSession } from '../session/control/patience.js';
import { findSession, isLive } from '../state/sessions.js';
import { defineVerb, sessionPositional } from './support/define-verb.js';
import { awaitEnding } from './support/ending.js';
import { say, stderrReporter } from './support/output.js';

export const main = defineVerb({
  command: 'stop [session]',
  options: (parser) => parser.positional('session', sessionPositional),
  async run({ session }) {
    const record = findSession(session, { changes: true, preferLive: true });
    if (!isLive(record)) return say(`session ${printable(record.name)} has already ended`);
    // It may be suspended by Ctrl-Z.
    process.kill(record.owner.pid, 'SIGCONT');
    const reporter = stderrReporter();
    await callSession(record.id, 'stop', undefined, reporter).catch((error: unknown) => {
      if (error instanceof UnansweringSession) throw error;
      ignoring('one that ends meanwhile has done as asked')(error);
    });
    const purpose = 'end its commands and take its last checkpoint';
    const timer = setTimeout(() => say(`waiting for ${nameWithPid(record)} to ${purpose}`), TELL_AFTER_MS);
    await awaitEnding(record).finally(() => clearTimeout(timer));
    say(`stopped ${printable(record.name)}`);
  },
});
