// Where things are in the two services of the team environment. compose.yaml and images/team.sh say the same.

export const TEAM = {
  project: '/workspace',
  home: '/home/sandbox',
  /** The keeper writes here, and `dev` only reads. */
  shared: '/.sandbox-shared',
  socket: '/.sandbox-shared/channel',
  /** The keeper's view of what `dev` has as its `.git` and its home. */
  volumes: { git: '/volumes/git', home: '/volumes/home' },
  /** `dev`'s health check looks for this. */
  healthy: '/dev/shm/.healthy',
};
