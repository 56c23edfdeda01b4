import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { classify } from '../classifier/classify.js';
import type { Context } from '../classifier/context.js';
import type { Subject, Verdict } from '../classifier/verdict.js';
import { EXIT_FAILURE, messageOf, SandboxError } from '../common/errors.js';
import { printable, shellQuote } from '../common/text.js';
import { classifierContext } from '../config/classifier-context.js';
import { readHost } from '../host/host.js';
import { defineVerb, jsonOption } from './support/define-verb.js';
import { paint, printJson, say } from './support/output.js';

const EXIT = { allow: 0, review: 3, block: 2 } as const;
const COLOUR = { allow: 'green', review: 'yellow', block: 'red' } as const;

type ContextAt = (cwd?: string) => Promise<Context>;

function describe({ action, reason, rule, risk, part, instead, undoable, degraded }: Verdict): string {
  const details = {
    rule: rule && `${rule} (risk: ${risk})`,
    part: rule && part,
    instead,
    note: degraded ? 'judged without the model' : undoable && action === 'allow' && 'runs after a checkpoint',
  };
  const lines = Object.entries(details).map(([name, text]) => (text ? `  ${name.padEnd(8)}${printable(text)}\n` : ''));
  return `${paint(COLOUR[action], action)}: ${printable(reason)}\n${lines.join('')}`;
}

function parseLine(line: string): { subject: Subject; cwd?: string } {
  const { command, text, cwd = null } = (JSON.parse(line) ?? {}) as Record<string, unknown>;
  if (cwd !== null && typeof cwd !== 'string') throw new SandboxError('"cwd" must be a string');
  if (typeof command === 'string' && text === undefined) return { subject: { command }, cwd: cwd ?? undefined };
  if (typeof text === 'string' && command === undefined) return { subject: { text }, cwd: cwd ?? undefined };
  throw new SandboxError('it needs one string, either "command" or "text"');
}

/** A bad line gets a verdict too, so that the answers stay in step with the questions. */
async function checkBatch(contextAt: ContextAt): Promise<number> {
  const contexts = new Map<string | undefined, Context>([[undefined, await contextAt()]]);
  let status = 0;
  let number = 0;
  let pending = '';
  const flush = (): void => {
    process.stdout.write(pending);
    pending = '';
  };
  for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
    number++;
    if (line.trim() === '') continue;
    let verdict: Verdict;
    try {
      const { subject, cwd } = parseLine(line.trim());
      if (!contexts.has(cwd)) contexts.set(cwd, await contextAt(cwd));
      verdict = classify(subject, contexts.get(cwd) as Context);
    } catch (error) {
      const reason = `line ${number}: ${messageOf(error)}`;
      say(printable(reason));
      verdict = { action: 'review', risk: 'medium', rule: 'limit.input', reason, source: 'limit' };
      status = EXIT_FAILURE;
    }
    // Written once the lines at hand are done: a caller that waits for each answer still gets it.
    if (pending === '') setImmediate(flush);
    pending += `${JSON.stringify(verdict)}\n`;
  }
  return status;
}

export const main = defineVerb({
  command: 'check [command]',
  rest: "[-- 'COMMAND']",
  options: (parser) =>
    parser.positional('command', { type: 'string', describe: 'The command, in quotes' }).options({
      cwd: { type: 'string', requiresArg: true, describe: 'Judge it as if run in this directory' },
      inside: { type: 'boolean', describe: 'Judge it as a session would' },
      text: { type: 'boolean', describe: 'It is an instruction in English or Korean' },
      model: { type: 'boolean', describe: 'With --no-model, what no rule knows goes to review' },
      policy: { type: 'string', array: true, requiresArg: true, describe: 'Add a policy file' },
      batch: { type: 'boolean', describe: 'Read {command | text, cwd?} a line, and print a verdict a line' },
      json: jsonOption,
    }),
  async run({ command, cwd = '.', inside, text, model, policy, batch, json }, rest) {
    if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
      throw new SandboxError(`there is no directory ${printable(cwd)}`);
    const said = new Set<string>();
    const contextAt: ContextAt = async (at = '.') => {
      const context = await classifierContext(readHost(), {
        cwd: resolve(cwd, at),
        inside,
        model,
        policyFiles: policy,
      });
      for (const notice of context.notices) {
        if (!said.has(notice)) say(notice);
        said.add(notice);
      }
      return context;
    };
    const given = command === undefined ? rest : [command, ...rest];
    if (batch && given.length > 0) throw new SandboxError('--batch reads its commands from standard input');
    if (batch) return checkBatch(contextAt);
    if (given.length === 0)
      throw new SandboxError("there is nothing to check. Try: sandbox check -- 'git push --force'");
    // Several words are an argv, whose quotes the caller's shell has taken off.
    const subject = text
      ? { text: given.join(' ') }
      : { command: given.length > 1 ? shellQuote(given) : given.join('') };
    const verdict = classify(subject, await contextAt());
    if (json) printJson(verdict);
    else process.stdout.write(describe(verdict));
    return EXIT[verdict.action];
  },
});
