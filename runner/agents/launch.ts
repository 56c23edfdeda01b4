import { basename } from 'node:path';
import { endpointOf } from '../network/endpoint.js';
import type { Needs } from '../network/network.js';
import { mountInstructions } from './instructions.js';
import { readLogin } from './logins.js';
import { LAUNCH_PROFILES } from './registry.js';

export interface LaunchRequest {
  command: string[];
  project: string;
  /** The home directory inside. */
  home: string;
  hostEnv: NodeJS.ProcessEnv;
}

export interface Launch extends Needs {
  /** What to run: the user's command, with the profile's options. */
  command: string[];
  agent?: { name: string; npmPackage: string };
  /** The agent again, unless the command names a copy that the user brings along. */
  install?: Launch['agent'];
}

/** Fits an agent to the sandbox. Any other command gets no profile, and no key. */
export function planLaunch({ command, project, home, hostEnv }: LaunchRequest): Launch {
  const [program = '', ...given] = command;
  const profile = LAUNCH_PROFILES.find(({ name }) => name === basename(program));
  if (profile === undefined)
    return { command, env: {}, files: [], mounts: [], routes: [], hosts: [], unneededHosts: [] };

  const { name, npmPackage, modelHosts, loginHosts, otherHosts = [] } = profile;
  const login = profile.keyVariables.some((variable) => hostEnv[variable]) ? undefined : readLogin(name);
  const setVariables = Object.entries(hostEnv).filter((entry): entry is [string, string] => Boolean(entry[1]));
  const { args, env, files, routes } = profile.launch({
    args: given,
    project,
    home,
    hostEnv: { ...login?.keys, ...Object.fromEntries(setVariables) },
    account: login?.account,
  });

  // With a brokered key the direct way is shut, or an injected prompt could upload the project under a key of its own.
  const keyed = routes.filter((route) => route.credentials).map((route) => endpointOf(route.upstream).host);
  const vendorHosts = [...modelHosts, ...loginHosts];
  const servesOneVendor = profile.keyVariables.length > 0;
  const shut = vendorHosts.filter((host) => (servesOneVendor ? keyed.length > 0 : keyed.includes(host)));
  return {
    command: [program, ...args],
    agent: { name, npmPackage },
    install: [name, `/usr/local/bin/${name}`].includes(program) ? { name, npmPackage } : undefined,
    env: { ...Object.fromEntries(setVariables.filter(([variable]) => profile.preferences.test(variable))), ...env },
    files,
    mounts: mountInstructions(profile.instructions, hostEnv.HOME ?? home, home),
    routes,
    hosts: [...vendorHosts.filter((host) => !shut.includes(host)), ...otherHosts],
    unneededHosts: [...profile.unneededHosts, ...shut],
    notice:
      routes.length > 0 || login
        ? undefined
        : `${name} has no key from this machine. \`sandbox login ${name}\` logs in once for all projects`,
  };
}
