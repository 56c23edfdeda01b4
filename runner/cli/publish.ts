import * as sessions from '../session/api/sessions.js';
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
    const published = await sessions.publish(await sessions.findRunning(session), port, stderrReporter());
    if (json) printJson(published);
    else console.log(published.url);
  },
});
