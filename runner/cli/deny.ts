import { answer } from './support/answer.js';
import { defineVerb } from './support/define-verb.js';

export const main = defineVerb({
  command: 'deny [id]',
  options: (parser) =>
    parser.positional('id', { type: 'string', describe: 'From the prompt or `ls` (default: the only one)' }),
  run: ({ id }) => answer(id, 'deny'),
});
