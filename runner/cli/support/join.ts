import { remoteCommand, type CommandRequest } from '../../channel/command.js';
import { watchApprovals, withSessionLink, type SessionLink } from '../../session/control/client.js';
import { Terminal } from '../../session/terminal/terminal.js';
import { stderrReporter } from './output.js';
import { forwardSignals } from './signals.js';

/** Runs or joins a command of a live session on this terminal. Returns its status; undefined if we left first. */
export function joinCommand(id: string, how: 'exec' | 'attach', request: CommandRequest): Promise<number | undefined> {
  async function join({ link, wait, reportSilence }: SessionLink): Promise<number | undefined> {
    let leave!: () => void;
    const left = new Promise<undefined>((resolve) => (leave = () => resolve(undefined)));
    const terminal = new Terminal({
      answer: (approval, answer) => void link.call('answer', { id: approval, answer }).catch(() => {}),
      onDetach: how === 'attach' ? leave : undefined,
    });
    // Before the command starts, or its first review would find nobody to ask.
    if (terminal.canAsk)
      await wait(
        'answer',
        watchApprovals(link, (pending) => terminal.ask(pending)),
      );
    const command = remoteCommand(link, how, { ...request, ...terminal.request() });
    const written = terminal.join(command);
    if (how === 'exec') forwardSignals(command, () => command.signal('SIGTERM'));
    // The command runs on inside, so giving up would lose its work.
    const stopReporting = reportSilence();
    return Promise.race([command.exited.finally(() => written), left]).finally(() => {
      stopReporting();
      terminal.leave();
    });
  }
  return withSessionLink(id, join, stderrReporter());
}
