import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { appendAudit } from '../../runner/audit/append.js';
import { saveSession } from '../../runner/state/sessions.js';
import { entry, sharedWorkspace } from '../audit/support.js';
import { launchChromium, openPage, PATIENCE, serve } from './support.js';

const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';

let browser;
beforeAll(async () => void (browser = await launchChromium()), 60_000);
afterAll(() => browser?.close());

const region = (page, name) => page.getByRole('region', { name, exact: true });
const rows = (page) => page.locator('.row code').allTextContents();

async function open(entries, options = {}) {
  const space = sharedWorkspace();
  appendAudit(entries);
  const server = await serve(space);
  return { space, server, page: await openPage(browser, server.dashboard, options) };
}

describe('the dashboard', { timeout: 90_000 }, () => {
  test('shows verdicts as they come, and filters them by rule, action and text', async () => {
    const { page, server } = await open([entry({ command: 'make test', agent: 'claude' })]);
    await expect.poll(() => rows(page), PATIENCE).toEqual(['make test']);
    expect(await page.getByText('Degraded').count()).toBe(0);
    const { rule } = await server.guard({ tool_call: 'rm -rf /', agent: 'mine' });
    appendAudit([entry({ command: 'frob --all', agent: 'claude', degraded: true })]);
    await expect.poll(() => rows(page), PATIENCE).toEqual(['frob --all', 'rm -rf /', 'make test']);
    await page.getByText('Degraded: 1 call judged without the model').waitFor();
    expect((await page.locator('.tiles b').allTextContents()).slice(0, 3)).toEqual(['2', '0', '1']);
    await region(page, 'Verdicts').getByRole('button', { name: 'Agent' }).click();
    await region(page, 'Verdicts').getByRole('button', { name: 'claude 2' }).waitFor();

    await region(page, 'Rules').getByRole('button', { name: rule }).click();
    await expect.poll(() => rows(page), PATIENCE).toEqual(['rm -rf /']);
    await page.getByRole('button', { name: 'Clear the filter' }).click();
    await page.getByRole('button', { name: 'Allowed' }).click();
    await expect.poll(() => rows(page), PATIENCE).toEqual(['frob --all', 'make test']);
    await page.keyboard.press('/');
    await page.keyboard.type('MAKE');
    await expect.poll(() => rows(page), PATIENCE).toEqual(['make test']);
  });

  test('shows every foreign string as text', async () => {
    const fields = { rule: MARKUP, reason: MARKUP, cwd: MARKUP, agent: MARKUP, action: 'block' };
    const { page } = await open([
      entry({ ...fields, command: `${MARKUP}\u202e\x1b` }),
      entry({ ...fields, kind: 'network', host: MARKUP, port: 1 }),
    ]);
    const [startedAt, owner] = [new Date().toISOString(), { pid: 1, started: '' }];
    saveSession({
      id: 'one',
      name: MARKUP,
      project: `/${MARKUP}`,
      engine: 'bwrap',
      command: [MARKUP],
      owner,
      startedAt,
    });
    const expectNoMarkup = async () => expect(await page.locator('img[src=x], b:text("bold")').count()).toBe(0);
    await page.getByRole('button', { name: `${MARKUP}\\u202e\\x1b` }).click();
    await page.getByRole('definition').getByText(MARKUP).first().waitFor();
    await expectNoMarkup();
    await page.getByRole('link', { name: MARKUP }).click();
    await page.getByRole('link', { name: 'Network' }).click();
    await page.getByRole('cell', { name: `${MARKUP}:1` }).waitFor();
    await expectNoMarkup();
  });

  test("approves a hook's command by keyboard, for one run", async () => {
    const { page, space } = await open([]);
    const input = JSON.stringify({ tool_name: 'Bash', tool_input: { command: 'dropdb shop' }, cwd: space.project });
    const hook = async () => (await space.sandbox(['hook', 'codex'], { input })).stdout;
    expect(await hook()).toContain('"deny"');
    await page.locator('.approval [aria-disabled=false]').first().waitFor();
    expect(await page.title()).toContain('(1)');
    for (const key of ['a', 'Tab', 'Tab', 'Tab', 'Tab']) await page.keyboard.press(key);
    expect(await page.locator(':focus').textContent()).toBe('Approve once');
    await page.keyboard.press('Enter');
    await page.locator('.approval').waitFor({ state: 'detached' });
    expect(await hook()).toBe('');
    expect(await hook()).toContain('"deny"');
  });

  test("keeps the keyboard's place while entries arrive, and holds still while a row is open", async () => {
    const { page } = await open([entry({ command: 'first' }), entry({ command: 'second' })]);
    await page.getByText('first').waitFor();
    for (const key of ['j', 'j']) await page.keyboard.press(key);
    appendAudit([entry({ command: 'third' })]);
    await page.getByText('third').waitFor();
    await page.keyboard.press('Enter');
    expect(await page.locator('.facts pre').textContent()).toBe('first');
    appendAudit([entry({ command: 'fourth' })]);
    await page.getByText('of 4 verdicts').waitFor();
    expect(await rows(page)).toEqual(['third', 'second', 'first']);
    await page.keyboard.press('Enter');
    await page.getByText('fourth').waitFor();
  });

  test("follows the system's theme, unless one is chosen", async () => {
    const { page } = await open([], { colorScheme: 'dark' });
    const red = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
    await page.getByText('Nothing was judged').waitFor();
    expect(await red()).toBeLessThan(50);
    await page.getByRole('button', { name: 'Light' }).click();
    await page.reload();
    await page.getByText('Nothing was judged').waitFor();
    expect(await red()).toBeGreaterThan(200);
  });

  test('is locked without the token, hides it from the address, and says when the server has gone', async () => {
    const server = await serve(sharedWorkspace());
    const page = await openPage(browser, server.url);
    await page.getByRole('heading', { name: 'This page needs its token' }).waitFor();
    await page.goto(server.dashboard);
    await page.getByText('Nothing was judged').waitFor();
    expect(page.url()).toBe(`${server.url}/dashboard`);
    expect(await page.context().cookies()).toEqual([]);
    server.child.kill();
    await page.getByText('The server does not answer').waitFor();
  });
});
