import { join } from 'node:path';
import { SandboxError } from '../common/errors.js';
import { readText, writeAtomic } from '../common/files.js';
import { projectDirectory } from '../state/projects.js';
import type { Engine, EngineContext } from '../container/contract.js';
import { loadDriver } from './load.js';
import { refuseSecondSession } from './one-session.js';
import { builtInEngine, type EngineChoice, engineHas, type EngineName, SELECTABLE_ENGINES } from './table.js';

export interface EngineRequest {
  engine: EngineChoice;
  image?: string;
  dockerfile?: string;
  worktree?: string;
}

export type NamedEngine = Engine & { name: EngineName };

export const IMAGE_ENGINES = SELECTABLE_ENGINES.filter((name) => engineHas(name, 'takesImages'));

/** The first of these engines that can be had here, and why each before it cannot. */
async function firstAvailable(
  names: EngineName[],
  context: EngineContext,
): Promise<{ engine: NamedEngine; problems: string[] }> {
  const problems: string[] = [];
  for (const name of names) {
    const found = await (await loadDriver(name)).find(context);
    if (!('problem' in found)) return { engine: { ...found, name }, problems };
    if (names.length === 1) throw new SandboxError(found.problem);
    problems.push(`${name}: ${found.problem}`);
  }
  throw new SandboxError(`there is no engine to run in. Any one will do:\n  ${problems.join('\n  ')}`);
}

/** `auto` takes the first engine that is available. A project keeps that choice, as it is also its toolchain. */
async function chooseAutomatically(context: EngineContext): Promise<NamedEngine> {
  const file = join(projectDirectory(context.project), 'engine');
  const stored = readText(file)?.trim();
  const usual = SELECTABLE_ENGINES.find((name) => name === stored);
  const preferred = usual ?? SELECTABLE_ENGINES[0]!;
  const { engine, problems } = await firstAvailable([...new Set([preferred, ...SELECTABLE_ENGINES])], context);
  if (usual === undefined) writeAtomic(file, `${engine.name}\n`);
  if (engine.name !== preferred && (usual || (await loadDriver(preferred)).isConfigured?.(context.host)))
    context.reporter.notice(`using ${engine.name} and its toolchain, not ${problems[0]}`);
  return engine;
}

/** The engines that the request leaves to choose from; undefined when it leaves all. */
function candidatesFor({ engine, image, dockerfile }: EngineRequest): EngineName[] | undefined {
  const builtIn = builtInEngine();
  if (builtIn) return [builtIn];
  if (engine !== 'auto') return [engine];
  return (image ?? dockerfile) ? IMAGE_ENGINES : undefined;
}

/** The engine for a new session. Throws if there is none, or if it cannot run this session. */
export async function chooseEngine(request: EngineRequest, context: EngineContext): Promise<NamedEngine> {
  const candidates = candidatesFor(request);
  const engine = candidates ? (await firstAvailable(candidates, context)).engine : await chooseAutomatically(context);
  if (request.worktree !== undefined && engineHas(engine.name, 'fixedProject'))
    throw new SandboxError(
      `${engine.name} runs only in the main checkout. For a worktree, use \`sandbox run\` on the host.`,
    );
  refuseSecondSession(engine.name);
  return engine;
}
