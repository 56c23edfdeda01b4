import { attempt } from '../../common/debug.js';
import { readText } from '../../common/files.js';

export const NOT_LINUX = 'bwrap runs only on Linux. Start Docker, and use --engine docker.';
export const NOT_INSTALLED =
  'bubblewrap is not installed. Install the package "bubblewrap", for example with `sudo apt-get install bubblewrap`.';

export function readSysctl(name: string): string | undefined {
  return attempt('an unreadable setting explains nothing', () =>
    readText(`/proc/sys/${name.replaceAll('.', '/')}`),
  )?.trim();
}

function namespaceFix(program: string, sysctl: typeof readSysctl): string {
  if (sysctl('kernel.apparmor_restrict_unprivileged_userns') === '1') {
    const profile = `abi <abi/4.0>, profile bwrap ${program} flags=(unconfined) { userns, }`;
    return (
      'AppArmor restricts user namespaces on this machine. Allow them for bwrap alone:\n' +
      `  echo '${profile}' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`
    );
  }
  if (sysctl('kernel.unprivileged_userns_clone') === '0') {
    return 'User namespaces are turned off. Turn them on with `sudo sysctl kernel.unprivileged_userns_clone=1`.';
  }
  if (sysctl('user.max_user_namespaces') === '0') {
    return 'User namespaces are turned off. Turn them on with `sudo sysctl user.max_user_namespaces=15000`.';
  }
  return 'This process may not make namespaces, as is usual inside another container. Run sandbox on the host.';
}

/** What bwrap said, with the cause and the fix where we know them. */
export function explainFailure(said: string, program: string, sysctl = readSysctl): string {
  const isRefusal = /^bwrap: .*(?:namespace|uid map|RTM_NEWADDR|mount proc|make \/ slave|pivot_root)/im.test(said);
  return isRefusal ? `${said}\n${namespaceFix(program, sysctl)}` : said;
}
