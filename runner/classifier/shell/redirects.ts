import type { Redirection } from 'unbash';
import { isStream } from '../files/target.js';
import { readFile, writeFile } from '../programs/effects.js';
import { raiseFlow, send } from '../programs/flows.js';
import { expandParts, expandText, PIPE_NAME, type Expander } from './expand.js';
import { hole } from './holes.js';
import { assign, lookUp } from './scope.js';

const SOCKET = /^\/dev\/(?:tcp|udp)\/([^/]*)/;

/** What the redirects give a command to read, if anything. */
export function redirectInput(redirects: readonly Redirection[], expander: Expander, part: string): string | undefined {
  const { inquiry, scope } = expander;
  let input: string | undefined;
  for (const redirect of redirects) {
    if (redirect.type === 'HereDoc') {
      const { parts, text } = redirect.body;
      input = parts ? expandParts(parts, expander, true).at(-1) : text;
    } else if (redirect.target && redirect.type === 'HereString') input = `${expandText(redirect.target, expander)}\n`;
    else if (redirect.operator === '<&') input = lookUp(scope, `&${redirect.target?.text}`)?.at(-1) ?? input;
    else if (redirect.target && redirect.operator === '<') {
      const word = expandText(redirect.target, expander);
      input = SOCKET.test(word) ? hole('download') : readFile(word, { scope, part, hiddenFromGate: true }, inquiry);
    }
  }
  return input;
}

function effectOf(operator: string, content: string): 'write' | 'delete' | 'overwrite' {
  if (operator.endsWith('>>') || operator === '<>') return 'write';
  // `> file` with nothing to write is a way to empty it.
  return content.trim() === '' ? 'delete' : 'overwrite';
}

/** Judges where the redirects put a command's output, and returns what is left of it. */
export function redirectOutput(
  redirects: readonly Redirection[],
  output: string,
  expander: Expander,
  part: string,
): string {
  const { inquiry, scope } = expander;
  const site = { scope, part, hiddenFromGate: true };
  let left = output;
  for (const redirect of redirects) {
    if (
      redirect.type !== 'Redirect' ||
      !redirect.target ||
      (redirect.operator[0] === '<' && redirect.operator !== '<>')
    )
      continue;
    const { operator, descriptor, target } = redirect;
    if (operator === '>&' && /^(\d+|-)$/.test(target.text)) continue;
    const isOutput = descriptor === undefined || (descriptor.type === 'FileDescriptor' && descriptor.value === 1);
    const content = isOutput ? output : hole('unknown');
    if (target.text.startsWith('>(')) {
      inquiry.shell(target.text.slice(2, -1), scope, content);
      continue;
    }
    const word = expandText(target, expander);
    if (isOutput && !/^\/dev\/(std|tty)/.test(word)) left = '';
    const host = SOCKET.exec(word)?.[1];
    if (host !== undefined) {
      // A shell that is joined to a socket both ways takes its commands from there.
      if (/^\S*\b(ba|da|z|k)?sh\s/.test(part)) raiseFlow('download', 'interpreter', site, inquiry);
      if (descriptor?.type === 'FileDescriptor') assign(scope, `&${descriptor.value}`, hole('download'));
      send(content, [host], site, inquiry);
    } else if (!isStream(word) && !word.startsWith(PIPE_NAME)) {
      writeFile(word, effectOf(operator, content), content, site, inquiry);
    }
  }
  return left;
}
