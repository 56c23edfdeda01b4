// While the two sides are at different commits, the session's index cannot be the host's. It is parked as a commit.
import { join } from 'node:path';
import { GitFiles, stampOf } from '../files/git-files.js';
import { formatIndex, isInConflict, parseIndex } from '../files/index-file.js';
import { commitAsSandbox } from '../host/merging.js';
import { HostRepository } from '../host/repository.js';
import { insideFiles, type Checkout, type Mirror, type MirrorContext } from '../mirror/mirror.js';
import { parkedPrefix } from './park.js';
import { newObjects, readHostIndex } from './sync-index.js';

export interface StagedPlan {
  /** The objects that the host needs first. */
  tips: string[];
  park(): Promise<void>;
}

/** Below `parkedPrefix`, and below the checkout's own path. */
export const PARKED_INDEX = 'index';

/** Nothing when the index is as it was when last parked. `head` is the commit that the checkout is at inside. */
export async function planParkStaged(
  mirror: Mirror,
  checkout: Checkout,
  context: MirrorContext,
  head: string | undefined,
): Promise<StagedPlan | undefined> {
  const inside = insideFiles(mirror, context).at(checkout.path);
  const stamp = `${stampOf(inside.stat('index'))} ${head}`;
  const content = stamp === checkout.parkedIndex ? undefined : inside.read('index');
  if (!content) return undefined;
  // The versions of a file in conflict are all in commits already.
  const entries = (await parseIndex(content, mirror.hash)).filter((entry) => !isInConflict(entry));
  const onHost = await parseIndex((await readHostIndex(mirror, checkout)).content, mirror.hash);

  async function park(): Promise<void> {
    const host = new HostRepository(mirror);
    const scratch = GitFiles.trusted(mirror.scratch);
    scratch.remove('staged.lock');
    scratch.write('staged', await formatIndex(entries, mirror.hash));
    const env = { GIT_INDEX_FILE: join(mirror.scratch, 'staged') };
    const tree = await host.run(['write-tree', ...(mirror.isPartial ? ['--missing-ok'] : [])], { env });
    const isStaged = head ? tree !== (await host.resolve(`${head}^{tree}`)) : entries.length > 0;
    const name = parkedPrefix(context.session) + join(checkout.path, PARKED_INDEX);
    const to = isStaged ? await commitAsSandbox(host, tree, head ? [head] : [], 'Staged in a session') : undefined;
    await host.moveRefs([{ name, to, force: true }], { reason: 'sandbox: parked', logged: true });
    checkout.parkedIndex = stamp;
  }
  return { tips: [...newObjects(entries, onHost), ...(head ? [head] : [])], park };
}
