// Where downloads and secrets end up.
import type { Event, Inquiry } from '../inquiry.js';
import type { Sink, Source } from '../policy.js';
import { hasHole, holeNames } from '../shell/holes.js';

/** Where an event happens. */
export type Site = Pick<Event, 'scope' | 'call' | 'part' | 'hiddenFromGate'>;

const LOCAL_HOST = /^(localhost|127\.[\d.]+|0\.0\.0\.0|\[?::1\]?|.*\.localhost)$/;

export function raiseFlow(flow: Source, into: Sink, site: Site, inquiry: Inquiry): void {
  inquiry.raise(inquiry.book.flows, {
    ...site,
    part: site.scope.pipeline ?? site.part,
    flow,
    into,
    hiddenFromGate: true,
  });
}

/** Reports code that nobody has read. Returns whether there is any. */
export function raiseUnreadCode(code: string, into: Sink, site: Site, inquiry: Inquiry): boolean {
  // In a session, what a shell decodes is judged when it is run.
  const isGated = inquiry.context.inside && !site.scope.remote && !site.call?.knowledge.interpreter;
  const sources = (['download', 'decoded'] as const).filter(
    (source) => hasHole(code, source) && !(isGated && source === 'decoded'),
  );
  for (const source of sources) raiseFlow(source, into, site, inquiry);
  return sources.length > 0;
}

export function hostOf(address: string): string {
  return /^(?:[a-z+\d]+:\/\/)?(?:[^/@]*@)?(\[[^\]]*\]|[^/:?#]*)/i.exec(address)?.[1]?.toLowerCase() ?? '';
}

export const isLocalHost = (host: string): boolean => LOCAL_HOST.test(host);

/**
 * Whether a token goes to a host that its name does not suggest: `SLACK_TOKEN` belongs at slack.com. One that is sent
 * as a login, and whose name has no known owner in it, may go anywhere.
 */
function isMisplaced(name: string, hosts: readonly string[], isCredential: boolean, inquiry: Inquiry): boolean {
  const owner = name.toLowerCase().split('_', 1)[0]?.replace(/^gh$/, 'github') ?? '';
  const isKnown = inquiry.lists.test('$token-owners')(owner);
  if (isCredential && !isKnown) return false;
  return hosts.some((host) => !hasHole(host) && !(owner && host.includes(owner)));
}

/** Judges sending `payload` to these hosts. `credentials` went as a header or a login, as tokens are meant to. */
export function send(payload: string, hosts: readonly string[], site: Site, inquiry: Inquiry, credentials = ''): void {
  const far = hosts.filter((host) => !isLocalHost(host));
  if ((far.length === 0 && hosts.length > 0) || !hasHole(payload + credentials)) return;
  for (const source of ['secret', 'environment', 'data'] as const) {
    if (hasHole(payload, source)) raiseFlow(source, 'network', site, inquiry);
  }
  if (
    holeNames(payload, 'token').some((name) =>
      isMisplaced(name, far, /\/(oauth2?|token|login)\b/.test(payload), inquiry),
    ) ||
    holeNames(credentials, 'token').some((name) => isMisplaced(name, far, true, inquiry))
  ) {
    raiseFlow('token', 'network', site, inquiry);
  }
}
