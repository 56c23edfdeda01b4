import { describe, inject, test } from 'vitest';

export const ENGINES = ['bwrap', 'docker'] as const;
export type EngineName = (typeof ENGINES)[number];

/** Why an engine cannot be had on this machine; undefined when it can. */
export function whyNot(engine: EngineName): string | undefined {
  return (inject as any)('unavailable')[engine];
}

/** A suite that is skipped, with the reason, when there is one. In CI nothing may be skipped, so there it fails. */
export function describeUnless(reason: string | false | undefined, title: string, body: () => void) {
  if (!reason) describe(title, body);
  else if (!process.env.CI) describe.skip(`${title} (skipped: ${reason})`, body);
  else {
    test(title, () => {
      throw new Error(`CI may not skip this suite: ${reason}`);
    });
  }
}

export function describeEngine(engine: EngineName, title: string, body: (engine: EngineName) => void) {
  describeUnless(whyNot(engine), `${title} on ${engine}`, () => body(engine));
}

/** The same suite on each engine. */
export function describeEachEngine(title: string, body: (engine: EngineName) => void) {
  for (const engine of ENGINES) describeEngine(engine, title, body);
}

/** A suite whose subject is the host side or the supervisor, on the quickest engine that this machine has. */
export function describeOneEngine(title: string, body: (engine: EngineName) => void) {
  describeEngine(ENGINES.find((engine) => !whyNot(engine)) ?? ENGINES[0], title, body);
}
