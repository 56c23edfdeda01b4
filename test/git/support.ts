import { execFile, execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { onTestFinished, vi } from 'vitest';
import { thisProcess } from '../../runner/common/owner.js';
import { openPrivateGit } from '../../runner/git/mirror/private-git.js';
import { projectDirectory } from '../../runner/state/projects.js';
import { workspace } from '../support/cli.js';

/** Equal commands then make equal commits. */
export const FIXED_TIME = { GIT_AUTHOR_DATE: '@1700000000 +0000', GIT_COMMITTER_DATE: '@1700000000 +0000' };
const SYSTEM = ['/usr', '/bin', '/lib', '/lib64', '/etc/alternatives'].filter(existsSync);
const USER = { uid: 1000, gid: 1000 };

/** A workspace whose sessions are opened in this process, so that a test decides when each pass runs. */
export function gitWorkspace(files = { 'a.txt': 'a\n' } as any, options = {}) {
  const space = workspace(files, options);
  vi.stubEnv('HOME', space.home);
  vi.stubEnv('SANDBOX_HOME', space.state);
  vi.stubEnv('XDG_CONFIG_HOME', '');
  onTestFinished(() => void vi.unstubAllEnvs());
  const notices = [];
  const reporter = { notice: (line) => notices.push(line), progress() {} };
  const env = { ...space.env, ...FIXED_TIME, GIT_EDITOR: ':' };
  let sessions = 0;

  /** Runs a script on the host. */
  const host = (script, cwd = space.project) =>
    execFileSync('bash', ['-ec', script], { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trimEnd();

  async function open({ project = space.project, nested = [], owner = thisProcess() } = {}) {
    const id = `s${++sessions}`;
    const record: any = { id, name: id, project, owner };
    const git = await openPrivateGit({ record, nestedRepositories: nested, reporter, user: USER });
    onTestFinished(() => git.discard());
    const args = [
      ...['--unshare-all', '--uid', '1000', '--gid', '1000', '--cap-drop', 'ALL', '--dev', '/dev', '--tmpfs', '/tmp'],
      ...SYSTEM.flatMap((path) => ['--ro-bind', path, path]),
      ...['--bind', projectDirectory(project, 'home'), space.home, '--bind', project, project, '--chdir', project],
      ...git.mounts.flatMap((mount: any) => [mount.writable ? '--bind' : '--ro-bind', mount.source, mount.target]),
    ];
    /** Runs a script under the session's mounts. */
    const inside = async (script) =>
      (await promisify(execFile)('bwrap', [...args, 'bash', '-ec', script], { env })).stdout.trimEnd();
    return { ...git, id, inside };
  }

  /** A whole session of one script. */
  async function session(script, options = {}) {
    const git = await open(options);
    const output = await git.inside(script);
    await git.finish();
    return output;
  }

  /** What a planted program leaves, should the host ever run it. */
  const marker = join(space.root, 'ran');
  return { ...space, host, open, session, notices, reporter, marker };
}

/** A script that commits a new file. */
export const commit = (name) => `echo ${name} > ${name} && git add ${name} && git commit -qm ${name}`;

/** A script that makes a repository with one commit. */
export const repository = (path) => `git init -q -b main ${path} && (cd ${path} && ${commit('lib')})`;
