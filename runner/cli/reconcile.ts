import { listSome, printable } from '../common/text.js';
import * as sessions from '../session/api/sessions.js';
import { defineVerb, jsonOption, sessionPositional } from './support/define-verb.js';
import { printJson, say, stderrReporter } from './support/output.js';

const EXIT_STILL_APART = 1;

export const main = defineVerb({
  command: 'reconcile [session] [directory]',
  options: (parser) =>
    parser
      .positional('session', sessionPositional)
      .positional('directory', {
        type: 'string',
        default: '.',
        describe: "A submodule or a clone, from the project's top",
      })
      .option('json', jsonOption),
  async run({ session, directory, json }) {
    const found = await sessions.find(session, { changes: true });
    const result = await sessions.reconcile(found, directory, stderrReporter());
    const { joined, chosen, staged, left } = result;
    if (json) printJson(result);
    for (const { name, commit } of joined)
      say(`${printable(name)} has your commits and the session's, and is at ${commit.slice(0, 10)}`);
    if (chosen.length > 0)
      say(
        `you both committed ${listSome(chosen)}. The merge has the session's version where that is on disk, and else yours`,
      );
    if (staged.length > 0) say(`staged again: ${listSome(staged)}`);
    for (const { ref, why } of left) say(`${printable(ref)} stays parked: ${why}`);
    if (joined.length + staged.length + left.length === 0) say(`session ${printable(found.name)} has no parked work`);
    return left.length > 0 ? EXIT_STILL_APART : 0;
  },
});
