// Acquires all that a session needs. If any step fails, what was acquired is released, and nothing has run.
import { realpathSync, rmSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { planLaunch } from '../agents/launch.js';
import type { CommandEntry } from '../audit/entry.js';
import { SandboxError } from '../common/errors.js';
import { unlessMissing } from '../common/files.js';
import { sendNoticesTo } from '../common/notices.js';
import type { Reporter } from '../common/reporter.js';
import { listSome, printable } from '../common/text.js';
import { loadSettings, type Settings } from '../config/settings.js';
import { chooseEngine } from '../engine/choose.js';
import { HostRepository } from '../git/host/repository.js';
import { recoverImports } from '../git/import/recover.js';
import { ensureWorktree } from '../git/worktree/ensure.js';
import type { Host } from '../host/host.js';
import { Anchor } from '../move/anchor.js';
import { settleProject } from '../move/settle.js';
import { openNetwork } from '../network/network.js';
import { findProject } from '../state/find-project.js';
import { keepReserve, stateDirectory, stateHome } from '../state/home.js';
import { sessionDirectory } from '../state/sessions.js';
import { Approvals } from './approvals/approvals.js';
import { checkMount, checkProject } from '../workspace/boundaries.js';
import { startCheckpoints } from './checkpoints.js';
import { abandon, type OpenContainer } from './container.js';
import { serveControl } from './control/server.js';
import { openContainerEarly } from './early-start.js';
import { baseEnvironment, localeOf } from './environment.js';
import { LiveSession } from './live.js';
import { followingRecord } from './moved.js';
import { checkName, registerSession } from './record.js';
import { projectSecrets } from '../workspace/secrets.js';
import { handleVerdicts } from './verdicts.js';

export interface OpenOptions {
  host: Host;
  /** The project is the checkout that holds this directory, and commands start here. */
  directory: string;
  /** What will run. It picks the agent's profile and the toolchain. */
  command: string[];
  name?: string;
  worktree?: string;
  flags?: Partial<Settings>;
  policyFiles?: readonly string[];
  reporter: Reporter;
  onVerdict?(entry: CommandEntry): void;
  /** Until this is called, the process can end with nothing to release. */
  onAcquire?(): void;
}

const LEAST_MEMORY = 16 * 2 ** 20;

const real = (path: string): string => unlessMissing(() => realpathSync(path)) ?? resolve(path);

function realDirectory(directory: string): string {
  if (unlessMissing(() => statSync(directory))?.isDirectory()) return realpathSync(directory);
  throw new SandboxError(`${printable(directory)} is not a directory.`);
}

export async function openSession(options: OpenOptions): Promise<LiveSession> {
  const { host, reporter, policyFiles } = options;
  sendNoticesTo(reporter);
  const directory = realDirectory(options.directory);
  const [checkout, home] = [findProject(directory), real(host.home)];
  const name = options.name ?? options.worktree;
  if (name !== undefined) checkName(name);
  checkProject(checkout, home, real(stateHome()));
  const state = real(stateDirectory());
  keepReserve();
  await settleProject(checkout, { isStarting: true });

  const loaded = await loadSettings({ host, project: checkout, flags: options.flags, policyFiles });
  loaded.notices.forEach((notice) => reporter.notice(notice));
  const settings = {
    ...loaded.settings,
    mounts: loaded.settings.mounts.map((path) => checkMount(host, path, home, state)),
  };
  if (settings.memoryBytes !== undefined && settings.memoryBytes < LEAST_MEMORY)
    throw new SandboxError(`nothing can start in ${settings.memoryBytes} bytes of memory. Give a size such as 4GB.`);
  const { image, dockerfile } = settings;
  const engine = await chooseEngine({ ...settings, worktree: options.worktree }, { host, project: checkout, reporter });

  await recoverImports(reporter);
  await HostRepository.ofCheckout(checkout)?.clearAbandoned();
  const worktree = options.worktree === undefined ? undefined : { name: options.worktree, checkout };
  const project = worktree
    ? (await ensureWorktree({ ...worktree, include: settings.worktreeInclude, reporter })).path
    : checkout;
  const sameSubdirectory = resolve(project, `.${directory.slice(checkout.length)}`);
  const cwd = unlessMissing(() => statSync(sameSubdirectory)) ? sameSubdirectory : project;
  const launch = planLaunch({ command: options.command, project, home, hostEnv: host.env });
  const { agent, install } = launch;
  const secrets = projectSecrets([project, checkout], settings.show);
  const toolchain = await engine.prepare(
    { project, program: launch.command[0], agent: install, image, dockerfile, secrets },
    reporter,
  );

  const draft = { name, project, worktree, engine: engine.name, command: options.command, agent: agent?.name };
  options.onAcquire?.();
  const record = await registerSession(draft, reporter);
  const undo: (() => unknown)[] = [() => rmSync(sessionDirectory(record.id), { recursive: true, force: true })];
  try {
    const anchor = new Anchor(checkout);
    undo.push(() => anchor.release());
    const approvals = new Approvals(checkout, settings.approvalSeconds);
    const reason = 'It is not an allowed host. An allowed host can receive project data.';
    const network = openNetwork({
      launch,
      settings,
      host,
      reporter,
      record,
      ask: (subject, signal) => approvals.ask({ kind: 'host', subject, parents: [], reason, rule: null }, signal),
    });
    undo.push(() => network.close());

    let container: OpenContainer | undefined;
    const checkpoints = startCheckpoints({
      record: followingRecord(record, anchor),
      settings,
      reporter,
      beforeEach: async () => container?.git.sync(),
    });
    undo.push(() => checkpoints.first.then(() => checkpoints.pause()));
    // `openContainer` reports its failure.
    checkpoints.first.catch(() => {});
    const onEvent = handleVerdicts({
      record,
      approvals,
      env: settings.env,
      checkpoint: (argv, at) => checkpoints.beforeDestructive({ argv, cwd: at }),
      answer: (answer) => container?.inside.answer(answer),
      onVerdict: (entry) => options.onVerdict?.(entry),
      onFailure: (why) => void container?.inside.fail(new SandboxError(why)),
    });
    const denySetuid = host.uid === 0;
    const setup = {
      project,
      home,
      locale: localeOf(host.env),
      policy: loaded.policy,
      model: settings.model,
      denySetuid,
    };
    const request = { record, settings, setup, toolchain, mounts: network.mounts, reporter, onEvent };
    const { inside, git, masked } = (container = await openContainerEarly(request, checkpoints.first));
    undo.push(() => abandon(container));

    const env = { ...baseEnvironment(host, toolchain, home), ...container.env, ...settings.env, ...network.env };
    const prepared = Promise.all([inside.prepare({ env, files: network.files }), network.attach(inside)]);
    prepared.catch(() => {});
    await inside.ready;
    const [unwritten] = await prepared;
    if (settings.snapshot === 'stash') await git.sync();
    for (const problem of unwritten) reporter.notice(`left as it was: ${printable(problem)}`);
    if (masked.length > 0) reporter.notice(`masked ${listSome(masked)}; --show PATH reveals one`);
    const session = new LiveSession({
      record,
      anchor,
      cwd,
      launch,
      approvals,
      network,
      checkpoints,
      container,
      reporter,
    });
    session.begin(await serveControl(record.id, session));
    return session;
  } catch (error) {
    // The first failure is the one to report.
    for (const step of undo.reverse())
      await Promise.resolve()
        .then(step)
        .catch(() => {});
    throw error;
  }
}
