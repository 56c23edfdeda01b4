// Our connections to a daemon. When it stops answering they are all cut, so that nothing waits on it for ever.
import { once } from 'node:events';
import { Agent, type ClientRequest, type IncomingMessage, request } from 'node:http';
import { connect, Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { inspect } from 'node:util';
import { debugCall, ignoring, isDebugging } from '../../common/debug.js';
import { SandboxError } from '../../common/errors.js';
import type { Reporter } from '../../common/reporter.js';
import { watchSilence } from '../../common/silence.js';
import { printable } from '../../common/text.js';

const TELL_AFTER_MS = 1000;
/** For a question that any working daemon answers at once. */
export const ANSWER_MS = 10_000;
/** How long a daemon may be silent once there is work to lose. */
const PATIENCE_MS = 20_000;

declare module 'node:http' {
  interface Agent {
    /** Node hands each request to its agent through this. Its types leave it out. */
    addRequest(request: ClientRequest, options: unknown): void;
  }
}

/** Logs the time until the daemon starts to answer. The query is left out, as a build's holds the proxy's password. */
function logRequest(sent: ClientRequest): void {
  const logEnd = debugCall(() => `docker ${sent.method} ${sent.path.split('?')[0]}`);
  const onClose = (): void => logEnd('no answer');
  const onAnswer = ({ statusCode }: IncomingMessage): void => {
    sent.off('close', onClose);
    logEnd(String(statusCode));
  };
  sent.once('close', onClose).prependOnceListener('response', onAnswer).prependOnceListener('upgrade', onAnswer);
}

export class Connections extends Agent {
  /** Set once we have given up on the daemon. */
  failure: SandboxError | undefined;
  private hasWarned = false;
  private readonly open = new Set<Socket>();

  constructor(
    readonly socket: string,
    private readonly reporter?: Reporter,
  ) {
    super();
  }

  /** dockerode formats each request for its log, even with the log off. Walking our sockets for that takes 14 ms a run. */
  [inspect.custom](): string {
    return `connections to ${this.socket}`;
  }

  override addRequest(sent: ClientRequest, options: unknown): void {
    if (isDebugging) logRequest(sent);
    super.addRequest(sent, options);
  }

  /** Node calls this for each request. */
  override createConnection(
    _options: unknown,
    done?: (error: Error | null, stream: Duplex) => void,
  ): Socket | undefined {
    if (this.failure) {
      done?.(this.failure, new Socket());
      return undefined;
    }
    const connection = connect(this.socket);
    this.open.add(connection);
    return connection.once('close', () => this.open.delete(connection));
  }

  async ping(): Promise<void> {
    const sent = request({ socketPath: this.socket, path: '/_ping', agent: this });
    sent.on('error', ignoring('only silence counts against a daemon'));
    const [response] = (await once(sent.end(), 'response')) as [IncomingMessage];
    response.destroy();
  }

  /** Waits for `work` as long as the daemon answers pings, so a pull or a build may take any time. */
  whileAnswering<T>(work: Promise<T>, patienceMs = PATIENCE_MS): Promise<T> {
    const daemon = `the Docker daemon on ${printable(this.socket)}`;
    return new Promise((resolve, reject) => {
      const stop = watchSilence(
        () => this.ping(),
        (silentMs) => {
          const isSilent = silentMs >= TELL_AFTER_MS;
          if (isSilent && !this.hasWarned)
            this.reporter?.notice(`${daemon} does not answer; waiting up to ${patienceMs / 1000} seconds for it`);
          this.hasWarned ||= isSilent;
          if (silentMs < patienceMs && !this.failure) return;
          stop();
          reject(this.giveUp());
        },
      );
      work.finally(stop).then(resolve, reject);
    });
  }

  /** Cuts every connection, and refuses new ones. */
  giveUp(): SandboxError {
    this.failure ??= new SandboxError(
      `the Docker daemon on ${printable(this.socket)} does not answer. Restart it, or use \`--engine bwrap\`.`,
    );
    for (const connection of this.open) connection.destroy();
    return this.failure;
  }
}
