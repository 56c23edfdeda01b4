import { listSome, printable } from '../common/text.js';
import { listApart } from '../git/import/apart.js';
import * as sessions from '../session/api/sessions.js';
import { findProject } from '../state/find-project.js';
import { defineVerb, jsonOption, sessionPositional } from './support/define-verb.js';
import { printJson, say, stderrReporter } from './support/output.js';

const EXIT_STILL_APART = 1;

async function latestApart(): Promise<string | undefined> {
  const [apart, here] = [listApart(), findProject(process.cwd())];
  return (await sessions.list()).find(({ id, project }) => project === here && apart.has(id))?.id;
}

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
    const found = await sessions.find(session ?? (await latestApart()), { changes: true });
    const result = await sessions.reconcile(found, directory, stderrReporter());
    const { joined, chosen, staged, notOnDisk, left } = result;
    if (json) printJson(result);
    for (const { name, commit } of joined)
      say(`${printable(name)} has your commits and the session's, and is at ${commit.slice(0, 10)}`);
    if (chosen.length > 0)
      say(
        `you both committed ${listSome(chosen)}. The merge has the session's version where that is on disk, and else yours`,
      );
    if (notOnDisk.length > 0)
      say(
        `the session's changes to ${listSome(notOnDisk)} are committed, but no longer on disk. \`git restore\` writes them, or \`git stash pop\` if you stashed them`,
      );
    if (staged.length > 0) say(`staged again: ${listSome(staged)}`);
    for (const { ref, why } of left) say(`${printable(ref)} stays parked: ${why}`);
    if (joined.length + staged.length + left.length === 0) say(`session ${printable(found.name)} has no parked work`);
    return left.length > 0 ? EXIT_STILL_APART : 0;
  },
});
