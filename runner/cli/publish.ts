import { callSession, findLiveSession } from '../session/control/client.js';
import { defineVerb, jsonOption } from './support/define-verb.js';
import { printJson, stderrReporter } from './support/output.js';

export const main = defineVerb({
  command: 'publish <session> <port>',
  options: (parser) =>
    parser
      .positional('session', { type: 'string', demandOption: true, describe: 'A name or an id' })
      .positional('port', { type: 'string', demandOption: true, describe: '[HOSTPORT:]PORT' })
      .option('json', jsonOption),
  async run({ session, port, json }) {
    const published = await callSession(findLiveSession(session).id, 'publish', port, stderrReporter());
    if (json) printJson(published);
    else console.log(published.url);
  },
});
