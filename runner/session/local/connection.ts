import { remoteCommand, type CommandRequest, type RunningCommand } from '../../channel/command.js';
import { checked, jsonOf, readFrames } from '../../channel/frames.js';
import { nextMessage } from '../../channel/link.js';
import { ignoring } from '../../common/debug.js';
import type { Reporter } from '../../common/reporter.js';
import type { SessionConnection } from '../api/interface.js';
import { ANSWER, pendingSchema, STATUS } from '../control/calls.js';
import { openSessionLink } from '../control/client.js';
import { ask } from '../control/dial.js';

export async function connectTo(id: string, reporter: Reporter): Promise<SessionConnection> {
  const { link, wait, reportSilence } = await openSessionLink(id, reporter);
  // A command runs on inside a session that falls silent, so giving up would lose its work.
  let stopReporting: (() => void) | undefined;
  function start(how: 'exec' | 'attach', request: CommandRequest): RunningCommand {
    const command = remoteCommand(link, how, request);
    stopReporting ??= reportSilence();
    return command;
  }
  return {
    exec: (request) => start('exec', request),
    attach: (request) => start('attach', { argv: [], ...request }),
    async watchApprovals(watcher) {
      const frames = readFrames(link.open('approvals'));
      const tell = (message: unknown): void => watcher(checked(pendingSchema(), message));
      tell(await wait(STATUS.purpose, nextMessage(frames)));
      const follow = async (): Promise<void> => {
        for await (const frame of frames) tell(jsonOf(frame));
      };
      follow().catch(ignoring('the link has ended'));
    },
    answer: (approval, answer) => ask(link, ANSWER, { id: approval, answer }),
    close() {
      stopReporting?.();
      link.close();
    },
  };
}
