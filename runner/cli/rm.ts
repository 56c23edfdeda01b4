import * as sessions from '../session/api/sessions.js';
import { findProject } from '../state/find-project.js';
import { defineVerb, jsonOption } from './support/define-verb.js';
import { printJson, say, stderrReporter } from './support/output.js';

export const main = defineVerb({
  command: 'rm <name>',
  options: (parser) =>
    parser
      .positional('name', { type: 'string', demandOption: true, describe: 'The name given to `run --worktree`' })
      .option('force', {
        type: 'boolean',
        alias: 'f',
        describe: 'Remove it even if its work is not merged, or some files have no copy',
      })
      .option('json', jsonOption),
  async run({ name, force, json }) {
    const { kept, lost, saved } = await sessions.remove(
      { checkout: findProject(process.cwd()), name },
      { force },
      stderrReporter(),
    );
    if (json) return printJson({ name, kept, lost, saved });
    say(`removed ${name}.${kept.length > 0 ? ` Its unmerged work is kept as ${kept.join(' and ')}.` : ''}`);
    if (!saved || !force) return;
    say(
      `to get ${lost.length > 0 ? 'the rest' : 'it all'} back: \`sandbox run --worktree ${name} -- true\`, then \`sandbox rollback ${saved.session} --to ${saved.checkpoint}\``,
    );
  },
});
