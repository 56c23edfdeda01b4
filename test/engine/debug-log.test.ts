import { expect, test } from 'vitest';
import { workspace, writeFiles } from '../support/cli.js';
import { describeEachEngine, describeEngine } from '../support/engines.js';

const CALLS = {
  bwrap: ['bwrap start with \\d+ mounts: pid \\d+', 'bwrap container: exit \\w+'],
  docker: ['GET /_ping: 200', 'POST /containers/create: 201', 'POST /containers/\\w+/attach: 101'].map(
    (call) => `docker ${call}`,
  ),
};

describeEachEngine('SANDBOX_DEBUG', (engine) => {
  test("logs each call with its time, and no variable's value", async () => {
    const options = { env: { SANDBOX_DEBUG: '1' }, flags: ['--env', 'TOKEN=hunter2'] };
    const { status, stderr } = await workspace().run(engine, 'true', options);
    expect(status).toBe(0);
    for (const call of CALLS[engine]) expect(stderr).toMatch(new RegExp(`sandbox debug: ${call} in [\\d.]+ ms`));
    expect(stderr).not.toContain('hunter2');
  });
});

describeEngine('docker', 'SANDBOX_DEBUG', () => {
  test("logs a build without its arguments, which hold the proxy's password", async () => {
    const space = workspace();
    writeFiles(space.project, {
      'sandbox.yaml': 'dockerfile: Dockerfile\n',
      Dockerfile: 'ARG SANDBOX_IMAGE\nFROM $SANDBOX_IMAGE\nCOPY absent /\n',
    });
    await space.sandbox(['trust']);
    const env = { SANDBOX_DEBUG: '1', HTTPS_PROXY: 'http://me:hunter2@proxy.invalid:3128' };
    const { stderr } = await space.sandbox(['image'], { env });
    expect(stderr).toMatch(/sandbox debug: docker POST \/build: 200 in/);
    expect(stderr).not.toContain('hunter2');
  });
});
