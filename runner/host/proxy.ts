import type { Environment } from './host.js';

/** The host's own proxy for each kind of URL, as the user wrote it, and the hosts that are reached without it. */
export interface HostProxy {
  http?: string;
  https?: string;
  exempt?: string;
}

export function findProxy(env: Environment, npmProxy?: string): HostProxy {
  const read = (name: string): string | undefined => (env[name] || env[name.toUpperCase()])?.trim() || undefined;
  const fallback = read('all_proxy') ?? (npmProxy?.includes('://') ? npmProxy : undefined);
  return { http: read('http_proxy') ?? fallback, https: read('https_proxy') ?? fallback, exempt: read('no_proxy') };
}

/** What sends a build through the host's proxy. Few tools in a build speak SOCKS, so a SOCKS ALL_PROXY is left out. */
export function proxyVariables(env: Environment): Record<string, string> {
  const { http, https, exempt } = findProxy(env);
  const variables: Record<string, string> = {};
  for (const [name, value] of Object.entries({ http_proxy: http, https_proxy: https, no_proxy: exempt })) {
    const isNamed = Boolean(env[name] || env[name.toUpperCase()]);
    if (value && (isNamed || !/^socks/i.test(value)))
      Object.assign(variables, { [name]: value, [name.toUpperCase()]: value });
  }
  return variables;
}
