// Decides which hosts, and which of their addresses, a session reaches. It opens no connection.
import { isIP } from 'node:net';
import type { Outcome } from '../audit/entry.js';
import { scopeOf } from './address-scope.js';
import { formatEndpoint, matchesHost, parseHost, type Endpoint, type HostPattern } from './endpoint.js';

export type HostAnswer = 'once' | 'session' | 'always' | Exclude<Outcome, 'approved'>;
/** Asks a person about `host:port`. `signal` aborts when nothing waits for the answer any more. */
export type AskHost = (subject: string, signal: AbortSignal) => Promise<HostAnswer>;

export interface HostLists {
  /** Model hosts and public registries: web ports only. */
  builtIn: string[];
  /** Named by the user. Grows during the session. */
  allowed: HostPattern[];
  /** The user's own registries, which may well be on a private network. */
  configured: Endpoint[];
  /** Hosts that the agent calls on its own, such as telemetry, and works without. Refused with no question. */
  unneeded: string[];
}

export interface Admission {
  /** Which list or answer decided. */
  ground: 'built-in' | 'allowed' | 'configured' | 'approved' | 'unneeded' | 'refused';
  reason: string;
  outcome?: Outcome;
}

interface Question {
  answer: Promise<HostAnswer>;
  waiting: number;
  withdraw: AbortController;
}

/** Past this many open questions, a program is scanning rather than working. */
const MAX_QUESTIONS = 16;

export class HostAdmission {
  private readonly questions = new Map<string, Question>();
  /** Answers that hold for the session. A denial is kept too, or a client's retries would ask again and again. */
  private readonly settled = new Map<string, HostAnswer>();

  constructor(
    private readonly lists: HostLists,
    private readonly ask: AskHost,
  ) {}

  /** Judges by name alone: looking up a name that is not allowed would already carry data out. */
  async admit(target: Endpoint, signal: AbortSignal): Promise<Admission> {
    const { builtIn, allowed, configured, unneeded } = this.lists;
    const matches = (pattern: HostPattern): boolean => matchesHost(pattern, target);
    const listed = (hosts: string[]): boolean => hosts.some((host) => matches({ host }));
    if (configured.some(matches)) return { ground: 'configured', reason: 'a registry in your configuration' };
    if (allowed.some(matches)) return { ground: 'allowed', reason: 'allowed by name' };
    const isWeb = target.port === 443 || target.port === 80;
    if (isWeb && listed(builtIn)) return { ground: 'built-in', reason: 'a model host or a package registry' };

    const subject = formatEndpoint(target);
    const reason = `${subject} is not an allowed host. The user can allow it with --allow-host ${isWeb ? formatEndpoint({ host: target.host }) : subject}`;
    if (listed(unneeded)) return { ground: 'unneeded', reason };
    // An address of this machine or its network needs --allow-host: a prompt is too easily approved.
    const literal = target.host === 'localhost' ? '127.0.0.1' : target.host;
    if (isIP(literal) && scopeOf(literal) !== 'public') return { ground: 'refused', reason };
    const answer = this.settled.get(subject) ?? (await this.askOnce(subject, signal));
    if (answer === 'session' || answer === 'always' || answer === 'denied') this.settled.set(subject, answer);
    return answer === 'once' || answer === 'session' || answer === 'always'
      ? { ground: 'approved', reason: 'approved by the user', outcome: 'approved' }
      : { ground: 'refused', reason, outcome: answer };
  }

  /** Why an admitted host may not be reached at this address; undefined when it may. */
  objectionTo(address: string, target: Endpoint, { ground }: Admission): string | undefined {
    const scope = scopeOf(address);
    if (scope === 'public' || (ground === 'configured' && scope !== 'link-local')) return undefined;
    const host = parseHost(address)?.host ?? address;
    const names = scope === 'loopback' && target.host === 'localhost' ? [host, 'localhost'] : [host];
    const isNamed = (name: string): boolean =>
      this.lists.allowed.some((pattern) => pattern.host === name && (pattern.port ?? target.port) === target.port);
    if (names.some(isNamed)) return undefined;
    const flag = `--allow-host ${formatEndpoint({ host, port: target.port })}`;
    return `${target.host} resolves to the ${scope} address ${host}. The user can allow that with ${flag}`;
  }

  /** Connections to one host share one question, which is withdrawn when the last of them has gone. */
  private async askOnce(subject: string, signal: AbortSignal): Promise<HostAnswer> {
    if (signal.aborted) return 'withdrawn';
    let question = this.questions.get(subject);
    if (question === undefined || question.withdraw.signal.aborted) {
      if (this.questions.size >= MAX_QUESTIONS) return 'unattended';
      const withdraw = new AbortController();
      question = { answer: this.ask(subject, withdraw.signal), waiting: 0, withdraw };
      this.questions.set(subject, question);
    }
    const shared = question;
    const leave = (): void => {
      shared.waiting--;
      if (shared.waiting === 0) shared.withdraw.abort();
    };
    shared.waiting++;
    signal.addEventListener('abort', leave);
    try {
      return await shared.answer;
    } finally {
      signal.removeEventListener('abort', leave);
      if (this.questions.get(subject) === shared) this.questions.delete(subject);
    }
  }
}
