import { count, formatBytes, table } from '../common/text.js';
import * as sessions from '../session/api/sessions.js';
import { defineVerb, jsonOption, sessionPositional } from './support/define-verb.js';
import { printJson, stderrReporter } from './support/output.js';

/** Sweden writes local times as 2027-01-31 14:05:09. */
const localTime = (time: string): string => new Date(time).toLocaleString('sv');

export const main = defineVerb({
  command: 'checkpoint [session]',
  options: (parser) =>
    parser.positional('session', sessionPositional).options({
      list: { type: 'boolean', describe: "List the session's checkpoints" },
      all: { type: 'boolean', implies: 'list', describe: 'List each step of a long run of removals too' },
      json: jsonOption,
    }),
  async run({ session, list, all, json }) {
    const found = await sessions.find(session, { changes: !list });
    if (!list) {
      const taken = await sessions.checkpoint(found, stderrReporter());
      return json
        ? printJson(taken)
        : console.log(`Checkpoint ${taken.id}: ${count(taken.files, 'file')}, ${formatBytes(taken.bytes)}`);
    }
    const checkpoints = await sessions.checkpoints(found, { all });
    if (json) return printJson(checkpoints);
    const rows = checkpoints.map(({ id, time, files, bytes, addedBytes, cause, folded }) => [
      id,
      localTime(time),
      String(files),
      formatBytes(bytes),
      formatBytes(addedBytes),
      folded ? `${cause} (and ${count(folded, 'removal')} before it)` : cause,
    ]);
    process.stdout.write(table([['ID', 'TIME', 'FILES', 'SIZE', 'ADDED', 'CAUSE'], ...rows]));
  },
});
