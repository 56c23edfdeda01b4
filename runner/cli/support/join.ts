import { type CommandRequest } from '../../channel/command.js';
import { ignoring } from '../../common/debug.js';
import type { SessionReference } from '../../session/api/interface.js';
import * as sessions from '../../session/api/sessions.js';
import { Terminal } from '../../session/terminal/terminal.js';
import { stderrReporter } from './output.js';
import { forwardSignals } from './signals.js';

/**
 * Runs `request` in a live session, on this terminal; without one, joins the session's own command.
 * Returns the command's status, or undefined if we left first.
 */
export async function joinCommand(session: SessionReference, request?: CommandRequest): Promise<number | undefined> {
  const connection = await sessions.connect(session, stderrReporter());
  try {
    let leave!: (status?: undefined) => void;
    const left = new Promise<undefined>((resolve) => {
      leave = resolve;
    });
    const terminal = new Terminal({
      answer: (id, answer) => void connection.answer(id, answer).catch(ignoring('the question ends with its session')),
      onDetach: request ? undefined : () => leave(),
    });
    // Before the command starts, or its first review would find nobody to ask.
    if (terminal.canAsk) await connection.watchApprovals((pending) => terminal.ask(pending));
    const streams = terminal.request();
    const command = request ? connection.exec({ ...request, ...streams }) : connection.attach(streams);
    const written = terminal.join(command);
    if (request) forwardSignals(command, () => command.signal('SIGTERM'));
    return await Promise.race([command.exited.finally(() => written), left]).finally(() => terminal.leave());
  } finally {
    connection.close();
  }
}
