import { SandboxError } from '../common/errors.js';
import { printable } from '../common/text.js';
import { listLiveSessions } from '../state/sessions.js';
import { engineHas } from './table.js';

/** Throws if the engine runs one session at a time, and has one. */
export function refuseSecondSession(engine: string): void {
  if (!engineHas(engine, 'oneSessionAtATime')) return;
  const running = listLiveSessions().find((record) => record.engine === engine);
  if (!running) return;
  const name = printable(running.name);
  throw new SandboxError(
    `${engine} runs one session at a time, and ${name} is live. Use \`sandbox attach ${name}\`, \`sandbox exec ${name} -- COMMAND\` or \`sandbox stop ${name}\`.`,
  );
}
