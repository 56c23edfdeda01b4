import { resolve } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { count, listSome, printable } from '../common/text.js';
import type { DiffSummary } from '../session/api/interface.js';
import * as sessions from '../session/api/sessions.js';
import { warnings } from '../snapshot/changes.js';
import { defineVerb, jsonOption, sessionPositional } from './support/define-verb.js';
import { paint, printJson, say, stderrReporter } from './support/output.js';

/** An agent wrote these lines, and could hide one of them with a control character. So we colour them, not git. */
async function* forTerminal(patch: AsyncIterable<Buffer>, stat: boolean): AsyncGenerator<string> {
  let inHunk = false;
  let partial = '';
  for await (const text of Readable.from(patch, { objectMode: false }).setEncoding('utf8')) {
    const lines = (partial + (text as string)).split('\n');
    partial = lines.pop()!;
    for (const raw of lines) {
      const line = raw.split('\t').map(printable).join('\t');
      inHunk = line.startsWith('@@') || (inHunk && !line.startsWith('diff '));
      const colour = inHunk ? HUNK_COLOURS[line[0] as keyof typeof HUNK_COLOURS] : 'bold';
      yield `${stat || !colour ? line : paint(colour, line)}\n`;
    }
  }
}

const HUNK_COLOURS = { '+': 'green', '-': 'red', '@': 'cyan' } as const;

function notes(diff: DiffSummary): string[] {
  const directories = diff.files
    .filter(({ path }) => path.endsWith('/'))
    .map(({ path, status }) => `${path} (${status})`);
  return [
    ...diff.folded.map(
      ({ path, files }) => `${count(files, 'file')} in ${printable(path)}/ not shown. Name it after -- to see them.`,
    ),
    ...(directories.length > 0 ? [`directories: ${listSome(directories)}`] : []),
    ...(diff.git.length > 0 ? [`changed in git: ${listSome(diff.git, 10)}`] : []),
    ...warnings(diff),
  ];
}

export const main = defineVerb({
  command: 'diff [session]',
  rest: '[-- PATH…]',
  options: (parser) =>
    parser.positional('session', sessionPositional).options({
      stat: { type: 'boolean', default: false, describe: 'List the files, with how much each changed' },
      json: jsonOption,
    }),
  async run({ session, stat, json }, rest) {
    const paths = rest.map((path) => path && resolve(path));
    const request = { paths, stat, columns: process.stdout.columns };
    const { summary, patch } = await sessions.diff(await sessions.find(session), request, stderrReporter());
    if (json) return printJson(summary);
    await pipeline(process.stdout.isTTY ? forTerminal(patch, stat) : patch, process.stdout, { end: false });
    if (summary.files.length + summary.git.length === 0) say('nothing changed');
    notes(summary).forEach((note) => say(note));
  },
});
