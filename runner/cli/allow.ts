import { printable } from '../common/text.js';
import { callSession, findLiveSession } from '../session/control/client.js';
import { defineVerb } from './support/define-verb.js';
import { say, stderrReporter } from './support/output.js';

export const main = defineVerb({
  command: 'allow <session> <host>',
  options: (parser) =>
    parser
      .positional('session', { type: 'string', demandOption: true, describe: 'A name or an id' })
      .positional('host', { type: 'string', demandOption: true, describe: 'HOST, *.HOST or HOST:PORT' }),
  async run({ session, host }) {
    const { id, name } = findLiveSession(session);
    await callSession(id, 'allow', host, stderrReporter());
    say(`${printable(name)} may now reach ${printable(host)}`);
  },
});
