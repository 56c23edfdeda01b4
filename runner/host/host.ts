import { homedir } from 'node:os';

export type Environment = Readonly<NodeJS.ProcessEnv>;

/** The machine that we run on, and who we are there. Read where a command or a session starts, and passed in. */
export interface Host {
  env: Environment;
  home: string;
  uid: number;
  gid: number;
  platform: NodeJS.Platform;
}

export function readHost(): Host {
  return {
    env: process.env,
    // Asked for only when needed: it throws for a user with no HOME and no entry in /etc/passwd.
    get home() {
      return homedir();
    },
    ...ourUser(),
    platform: process.platform,
  };
}

/** Whose the files are that this process makes. Code that only handles files asks this, and needs no `Host`. */
export function ourUser(): Pick<Host, 'uid' | 'gid'> {
  return { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 };
}

export function isRoot(): boolean {
  return process.getuid?.() === 0;
}
