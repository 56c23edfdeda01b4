// Our connections to a daemon. When it stops answering they are all cut, so that nothing waits on it for ever.
import { once } from 'node:events';
import { Agent, type IncomingMessage, request } from 'node:http';
import { connect, Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { debug } from '../../common/debug.js';
import { SandboxError } from '../../common/errors.js';
import type { Reporter } from '../../common/reporter.js';
import { watchSilence } from '../../common/silence.js';
import { printable } from '../../common/text.js';

const TELL_AFTER_MS = 1000;
/** For a question that any working daemon answers at once. */
export const ANSWER_MS = 10_000;
/** Once there is work to lose. */
const PATIENCE_MS = 20_000;

export class Connections extends Agent {
  /** Set once we have given up on the daemon. */
  failure: SandboxError | undefined;
  private hasTold = false;
  private readonly open = new Set<Socket>();

  constructor(
    readonly socket: string,
    private readonly reporter?: Reporter,
  ) {
    super();
  }

  /** Node calls this for each request. */
  override createConnection(
    _options: unknown,
    done?: (error: Error | null, stream: Duplex) => void,
  ): Socket | undefined {
    if (this.failure) return void done?.(this.failure, new Socket());
    const connection = connect(this.socket);
    this.open.add(connection);
    return connection.once('close', () => this.open.delete(connection));
  }

  async ping(): Promise<void> {
    const sent = request({ socketPath: this.socket, path: '/_ping', agent: this });
    sent.on('error', (error) => debug(`a ping of Docker failed: ${error.message}`));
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
          if (isSilent && !this.hasTold)
            this.reporter?.notice(`${daemon} does not answer; waiting up to ${patienceMs / 1000} seconds for it`);
          this.hasTold ||= isSilent;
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
