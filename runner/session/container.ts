// Starts the container that suits a survey of the project.
import { lstatSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Setup } from '../channel/protocol.js';
import type { Mount } from '../common/mount.js';
import { packageFile } from '../common/package-files.js';
import type { Reporter } from '../common/reporter.js';
import type { Settings } from '../config/settings.js';
import type { Toolchain } from '../engine/engine.js';
import { engineHas } from '../engine/table.js';
import { openPrivateGit, type PrivateGit } from '../git/mirror/private-git.js';
import { lastSurvey, type Survey } from '../snapshot/survey.js';
import { stateHome } from '../state/home.js';
import { privateHome } from '../state/projects.js';
import { sessionDirectory, type SessionRecord } from '../state/sessions.js';
import { trackGuards, type Guard } from '../workspace/guards.js';
import { prepareHusky } from '../workspace/husky.js';
import { connectInside, type GateEvent, type Inside } from './inside.js';
import { planMounts } from '../workspace/plan.js';
import { maskSecrets, type Mask } from '../workspace/secrets.js';

export interface ContainerRequest {
  record: SessionRecord;
  settings: Settings;
  setup: Setup;
  toolchain: Toolchain;
  /** What the network and the agent's profile need. */
  mounts: Mount[];
  reporter: Reporter;
  onEvent(event: GateEvent): void;
}

export interface OpenContainer {
  inside: Inside;
  git: PrivateGit;
  survey: Survey;
  masked: string[];
  guards(): Guard[];
  env: Record<string, string>;
}

function emptyFile(id: string): string {
  const path = join(sessionDirectory(id, 'masks'), 'empty');
  writeFileSync(path, '');
  return path;
}

async function start(request: ContainerRequest, survey: Survey, masks: Mask[], gitMounts: Mount[]): Promise<Inside> {
  const { record, settings, setup, toolchain } = request;
  const { id, project } = record;
  const mounts = planMounts({
    project,
    home: setup.home,
    privateHome: privateHome(record),
    state: realpathSync.native(stateHome()),
    ownPackage: realpathSync.native(packageFile()),
    readOnly: [...survey.oversize, ...survey.autorun],
    // Only those like `.vscode`: a file cannot be renamed across a mount, which would trouble a source directory.
    pinned: engineHas(record.engine, 'fixedMounts')
      ? []
      : survey.autorun.map(dirname).filter((path) => /(^|\/)\.\w+$/.test(path)),
    // A socket would lead to a program on the host, read-only or not.
    covers: [...masks, ...survey.sockets.map((path) => ({ path, source: emptyFile(id) }))],
    extra: settings.mounts,
    parts: [...toolchain.mounts, ...request.mounts, ...gitMounts],
  });
  const { memoryBytes, cpus, processes } = settings;
  const limits = { memoryBytes, cpus, processes };
  const container = await toolchain.start({ session: id, project, home: setup.home, mounts, limits });
  return connectInside(container, setup, request.onEvent);
}

async function open(request: ContainerRequest, survey: Survey): Promise<OpenContainer> {
  const { record, settings, toolchain, reporter } = request;
  const { nestedRepositories, secretCandidates } = survey;
  const masks = await maskSecrets(record, secretCandidates, settings.show);
  const masked = masks.map(({ path }) => path);
  const repositories = nestedRepositories.map((path) => join(path, '.git'));
  const guards = trackGuards(record.project, [...new Set([...masked, ...survey.autorun, ...repositories])]);
  const husky = prepareHusky(record, survey.autorun, !engineHas(record.engine, 'fixedMounts'));
  let starting: Promise<Inside> | undefined;
  let git: PrivateGit | undefined;
  const onMounts = (mounts: Mount[]): Promise<Inside> => {
    (starting ??= start(request, survey, masks, [...mounts, ...husky.mounts])).catch(() => {});
    return starting;
  };
  try {
    const { user, privateGitRoot: rootFor } = toolchain;
    const immovable = [...masked, ...survey.autorun, ...survey.oversize];
    git = await openPrivateGit({ record, nestedRepositories, immovable, reporter, user, rootFor, onMounts });
    return { inside: await onMounts(git.mounts), git, survey, masked, guards, env: { ...husky.env, ...git.env } };
  } catch (error) {
    await starting?.then((inside) => inside.stop()).catch(() => {});
    await git?.discard();
    throw error;
  }
}

/** Equal for two surveys that need the same mounts, on the very same files. Undefined if one is no longer there. */
function fingerprint(project: string, survey: Survey): string | undefined {
  const lists = [survey.oversize, survey.autorun, survey.nestedRepositories, survey.sockets, survey.secretCandidates];
  try {
    const files = lists.flat().map((path) => join(project, path));
    if (files.some((file) => realpathSync.native(file) !== file)) return undefined;
    return JSON.stringify([lists, files.map((file) => lstatSync(file).ino)]);
  } catch {
    return undefined;
  }
}

export async function abandon({ inside, git }: OpenContainer): Promise<void> {
  await inside.stop();
  await git.discard();
}

/** The container starts on the last session's survey while the snapshot is taken, and again if that guess was wrong. */
export async function openContainer(request: ContainerRequest, surveying: Promise<Survey>): Promise<OpenContainer> {
  const { project } = request.record;
  // Fixed mounts cannot be guessed at: a wrong guess would ask the user for a restart.
  const guess = engineHas(request.record.engine, 'fixedMounts') ? undefined : lastSurvey(project);
  const guessed = guess && fingerprint(project, guess);
  // A failure here comes up again, with the true survey.
  const early = guess && guessed ? await open(request, guess).catch(() => undefined) : undefined;
  const survey = await surveying.catch(async (error) => {
    if (early) await abandon(early);
    throw error;
  });
  if (early && fingerprint(project, survey) === guessed) return early;
  if (early) await abandon(early);
  return open(request, survey);
}
