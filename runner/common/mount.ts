// How any part says what it needs inside a container. `workspace/plan.ts` decides what is mounted, and in which order.

/** Shows `source`, a path on the host, at `target`. */
export interface Bind {
  kind: 'bind';
  source: string;
  target: string;
  writable: boolean;
}

/** Paths are absolute. */
export type Mount =
  | Bind
  /** Empty, private, writable and executable; gone with the container. */
  | { kind: 'tmpfs'; target: string }
  /** Kept by the engine under this name. */
  | { kind: 'volume'; name: string; target: string };

/** Read-only, unless it says otherwise. */
export function bind(source: string, target: string, { writable = false } = {}): Bind {
  return { kind: 'bind', source, target, writable };
}
