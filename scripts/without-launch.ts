// The table of agents names both their hook formats and their launch profiles. The hook runs before every tool call
// and needs only the formats, so its bundle is built without the profiles.
import type { Metafile, Plugin } from 'esbuild';

export const withoutLaunchProfiles: Plugin = {
  name: 'without-launch-profiles',
  setup(bundler) {
    bundler.onLoad({ filter: /\/runner\/agents\/supported\/[^/]+\/launch\.ts$/ }, () => ({
      contents: 'export default undefined;',
    }));
  },
};

/** Launch profiles need the network and the stored logins, so finding either means that one has been pulled in. */
export function checkHookHasNoLaunchCode({ inputs }: Metafile): void {
  const found = Object.keys(inputs).filter((file) =>
    /^runner\/(network\/|agents\/(launch|logins|sign-in)\.ts)/.test(file),
  );
  if (found.length === 0) return;
  throw new Error(`The hook's bundle includes ${found.join(', ')}. Import launch code only from an agent's launch.ts.`);
}
