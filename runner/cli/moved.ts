import { resolve } from 'node:path';
import { recoverImports } from '../git/import/recover.js';
import { declareMove } from '../move/find-origin.js';
import { findProject } from '../state/find-project.js';
import { defineVerb } from './support/define-verb.js';
import { stderrReporter } from './support/output.js';

export const main = defineVerb({
  command: 'moved <from>',
  options: (parser) =>
    parser.positional('from', { type: 'string', demandOption: true, describe: 'The path that this project had' }),
  async run({ from }) {
    await declareMove(resolve(from), findProject(process.cwd()));
    await recoverImports(stderrReporter());
  },
});
