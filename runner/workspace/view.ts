// A session's view of its workspace: the tree, with every protection in place. Other parts only say what they need.
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { Mount } from '../common/mount.js';
import type { Reporter } from '../common/reporter.js';
import type { Settings } from '../config/settings.js';
import type { Toolchain } from '../container/contract.js';
import { engineHas } from '../engine/table.js';
import { openPrivateGit, type GitNeeds, type PrivateGit } from '../git/mirror/private-git.js';
import type { Survey } from '../snapshot/survey.js';
import { stateHome } from '../state/home.js';
import type { SessionRecord } from '../state/sessions.js';
import { privateHome, workspaceOf } from '../state/workspace.js';
import { trackProtected, watchReplacements, type ProtectedPath } from './dislodge.js';
import { prepareHusky } from './husky.js';
import { planMounts } from './plan.js';
import { chooseProtections, protectCheckouts } from './protections.js';

export interface ViewRequest {
  record: SessionRecord;
  settings: Pick<Settings, 'show' | 'mounts'>;
  /** The home directory inside. */
  home: string;
  toolchain: Pick<Toolchain, 'mounts' | 'user' | 'privateGitRoot'>;
  /** What the network and the agent's profile need. */
  mounts: Mount[];
  reporter: Reporter;
}

export interface WorkspaceView {
  /** The only part that must be released: by `finish`, `leave` or `discard`. */
  git: PrivateGit;
  /** What the protections need in the environment. */
  env: Record<string, string>;
  /** The masked files, relative to the workspace. */
  masked: string[];
  /** What the host could dislodge, and how each stands now. */
  protectedPaths(): ProtectedPath[];
  /** Tells of each mask that the host dislodges. Returns the function that stops watching. */
  watchMasks(onUnmasked: (path: string) => void): () => void;
}

/** Calls `onPlan` once, as soon as the mounts are known, so that a container can start while git's are filled. */
export async function openView(
  request: ViewRequest,
  survey: Survey,
  onPlan: (mounts: Mount[]) => void,
): Promise<WorkspaceView> {
  const { record, settings, toolchain, reporter } = request;
  const { autorun, oversize, nestedRepositories } = survey;
  const workspace = workspaceOf(record);
  const hasFixedMounts = engineHas(record.engine, 'fixedMounts');
  const session = record.id;

  const protections = await chooseProtections({ session, workspace, show: settings.show, hasFixedMounts }, survey);
  const masked = protections.masks.map(({ path }) => path);
  const gitEntries = nestedRepositories.map((path) => join(path, '.git'));
  const protectedPaths = trackProtected(workspace.hostPath, [...masked, ...autorun, ...gitEntries]);
  const husky = prepareHusky(session, workspace, autorun, !hasFixedMounts);

  function plan(git: GitNeeds): Mount[] {
    const checkouts = protectCheckouts(workspace, git.checkouts);
    return planMounts({
      workspace,
      home: request.home,
      privateHome: privateHome(workspace),
      state: realpathSync.native(stateHome()),
      readOnly: [...protections.readOnly, ...checkouts.readOnly],
      pinned: [...protections.pinned, ...checkouts.pinned],
      covers: [...protections.masks, ...protections.sockets],
      userMounts: settings.mounts,
      needs: [...toolchain.mounts, ...request.mounts, ...git.mounts, ...husky.mounts],
    });
  }

  const git = await openPrivateGit({
    record,
    nestedRepositories,
    immovable: [...masked, ...autorun, ...oversize],
    reporter,
    user: toolchain.user,
    rootFor: toolchain.privateGitRoot,
    onNeeds: (needs) => onPlan(plan(needs)),
  });
  return {
    git,
    env: husky.env,
    masked,
    protectedPaths,
    watchMasks: (onUnmasked) => watchReplacements(workspace.hostPath, masked, onUnmasked),
  };
}
