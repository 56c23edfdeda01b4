import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../../common/errors.js';

const TOKEN_KEY = 'sandbox-token';
const POLL_MS = 1000;
/** A slow question is asked less often, so that it takes at most a part of the server's time. */
const REST_FACTOR = 3;

export type Query = Record<string, string | number | undefined>;

export interface Live<T> {
  data?: T;
  error?: string;
  /** Of the failed request; absent when the server did not answer. */
  status?: number;
}

/** Takes the token out of the address, where it would be seen and bookmarked. */
export function adoptToken(): void {
  const token = /^#token=([\w-]+)/.exec(location.hash)?.[1];
  if (token === undefined) return;
  localStorage.setItem(TOKEN_KEY, token);
  history.replaceState(null, '', location.pathname);
  refresh();
}

/** Makes everything on the page ask again now. */
export function refresh(): void {
  dispatchEvent(new Event('refresh'));
}

/** A GET, or with a `body`, a POST. */
export async function call<T>(path: string, body?: unknown): Promise<Live<T>> {
  try {
    const response = await fetch(`/api/${path}`, {
      headers: { Authorization: `Bearer ${localStorage.getItem(TOKEN_KEY)}` },
      ...(body === undefined ? {} : { method: 'POST', body: JSON.stringify(body) }),
    });
    const value = await response.json();
    return response.ok ? { data: value as T } : { error: value.error, status: response.status };
  } catch (error) {
    return { error: `The server did not answer: ${messageOf(error)}` };
  }
}

interface LiveOptions {
  /** Milliseconds; Infinity asks once. */
  every?: number;
  /** Keep asking in a background tab. */
  whenHidden?: boolean;
  isPaused?: { current: boolean };
}

/** The answer to a question, kept fresh. The last answer stays while the next is on its way. */
export function useLive<T>(name: string, query: Query = {}, options: LiveOptions = {}): Live<T> {
  const { every = POLL_MS, whenHidden, isPaused } = options;
  const [live, setLive] = useState<Live<T>>({});
  const given = Object.entries(query).flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]]));
  const path = `${name}?${new URLSearchParams(given)}`;
  useEffect(() => {
    let timer: number | undefined;
    let turn = 0;
    let shown: string | undefined;
    const ask = async (): Promise<void> => {
      clearTimeout(timer);
      if (document.hidden && !whenHidden && shown !== undefined) return;
      const mine = ++turn;
      const started = performance.now();
      const next = await call<T>(path);
      if (mine !== turn) return;
      // The first answer includes start-up work, so its time is no reason to ask less often.
      const rest = shown === undefined ? 0 : (performance.now() - started) * REST_FACTOR;
      const text = JSON.stringify(next);
      if (shown === undefined || (text !== shown && !isPaused?.current)) {
        setLive((last) => ({ data: last.data, ...next }));
        shown = text;
      }
      if (every !== Infinity) timer = window.setTimeout(ask, Math.max(every, rest));
    };
    const listening = new AbortController();
    for (const event of ['refresh', 'visibilitychange']) addEventListener(event, ask, { signal: listening.signal });
    void ask();
    return () => {
      turn++;
      clearTimeout(timer);
      listening.abort();
    };
  }, [path, every]);
  return live;
}

export function useNow(every: number): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), every);
    return () => clearInterval(timer);
  }, [every]);
  return now;
}
