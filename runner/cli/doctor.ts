import { LAUNCH_PROFILES } from '../agents/registry.js';
import { readLogin } from '../agents/logins.js';
import type { AgentProfile } from '../agents/profile.js';
import { ignoring } from '../common/debug.js';
import { messageOf } from '../common/errors.js';
import { inTeamImage } from '../common/team.js';
import { printable } from '../common/text.js';
import { loadSettings } from '../config/load.js';
import { checkBwrap, checkDocker, checkKernel, type Finding, thisKernel } from '../engine/checks.js';
import { type Host, readHost } from '../host/host.js';
import { findProgram } from '../host/programs.js';
import { git } from '../git/host/run.js';
import { findProject } from '../state/find-project.js';
import { stateDirectory } from '../state/home.js';
import { defineVerb, jsonOption } from './support/define-verb.js';
import { paint, printJson, stderrReporter } from './support/output.js';

const PARTS = ['docker', 'bwrap', 'kernel', 'git', 'state', 'settings', 'agents'] as const;
const COLOURS = { ok: 'green', warn: 'yellow', fail: 'red' } as const;
const COMPOSE: Finding = { name: 'compose', status: 'ok', detail: 'sessions run in dev, which is checked before each' };

async function checkGit(project: string): Promise<Finding> {
  const answer = await git(['--version'], { cwd: '/', trees: [project] }).catch(ignoring('it is reported as missing'));
  const version = /\d+\.\d+\S*/.exec(answer ?? '')?.[0];
  if (!version)
    return { name: 'git', status: 'fail', detail: 'not found, and snapshots need it. Install the package "git".' };
  const isOld = version.localeCompare('2.38', 'en', { numeric: true }) < 0;
  return {
    name: 'git',
    status: isOld ? 'fail' : 'ok',
    detail: isOld ? `${version} is too old. Install 2.38 or later.` : version,
  };
}

function checkAgent({ env }: Host, { name, npmPackage, keyVariables }: AgentProfile, hasDocker: boolean): Finding {
  const program = findProgram(name, env.PATH);
  const absent = hasDocker
    ? 'goes into the Docker image on first use'
    : `not on PATH: ${inTeamImage() ? `add ${npmPackage} to SANDBOX_AGENTS` : `\`npm install -g ${npmPackage}\``}`;
  const variable = keyVariables.find((each) => env[each]);
  const key = variable ? `key from ${variable}` : readLogin(name) ? 'logged in' : undefined;
  const login = key ?? `no login: \`sandbox login ${name}\``;
  return { name, status: key && (program ?? hasDocker) ? 'ok' : 'warn', detail: `${program ?? absent}; ${login}` };
}

async function attempt(name: string, work: () => Finding | Promise<Finding>): Promise<Finding> {
  try {
    return await work();
  } catch (error) {
    return { name, status: 'fail', detail: messageOf(error) };
  }
}

async function checkSettings(host: Host, project: string): Promise<Finding> {
  const { notices } = await loadSettings({ host, project });
  return { name: 'settings', status: notices.length > 0 ? 'warn' : 'ok', detail: notices.join('\n') || 'read' };
}

async function examine(project: string): Promise<Record<(typeof PARTS)[number], Finding[]>> {
  const host = readHost();
  const isKeeper = inTeamImage();
  const docker = isKeeper ? COMPOSE : await checkDocker(host, stderrReporter());
  const hasDocker = !isKeeper && docker.status !== 'fail';
  return {
    docker: [docker],
    bwrap: isKeeper ? [] : [await checkBwrap(host, project)],
    // Elsewhere the kernel is that of Docker's own machine.
    kernel: host.platform === 'linux' ? [checkKernel(thisKernel())] : [],
    git: [await checkGit(project)],
    state: [await attempt('state', () => ({ name: 'state', status: 'ok', detail: stateDirectory() }))],
    settings: [await attempt('settings', () => checkSettings(host, project))],
    agents: await Promise.all(
      LAUNCH_PROFILES.map((agent) => attempt(agent.name, () => checkAgent(host, agent, hasDocker))),
    ),
  };
}

function show({ name, status, detail }: Finding): string {
  const lines = detail.split('\n').map(printable);
  return `${paint(COLOURS[status], status.padEnd(6))}${name.padEnd(10)}${lines.join(`\n${' '.repeat(16)}`)}\n`;
}

export const main = defineVerb({
  command: 'doctor [part]',
  options: (parser) =>
    parser.positional('part', { choices: PARTS, describe: 'Report on this alone' }).option('json', jsonOption),
  async run({ part, json }) {
    const parts = await examine(findProject(process.cwd()));
    const engines = [...parts.docker, ...parts.bwrap];
    // One engine is enough.
    if (!part && engines.some(({ status }) => status !== 'fail')) {
      for (const engine of engines) if (engine.status === 'fail') engine.status = 'warn';
    }
    const findings = part ? parts[part] : Object.values(parts).flat();
    if (json) printJson(findings);
    else process.stdout.write(findings.map(show).join(''));
    return findings.some(({ status }) => status === 'fail') ? 1 : 0;
  },
});
