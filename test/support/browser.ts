import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { chromium as playwright } from 'playwright-core';
import { createWorkQueuePage } from 'workqueue';
import { afterFile, afterTest } from './cleanup.ts';
import { listen } from './listen.ts';
import { chromium } from './needs.ts';
import { ROOT } from './processes.ts';
import { eventually, sleep } from './waiting.ts';

const QUIET = [
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];
let launched;

async function launch() {
  const browser = await playwright.launch({ executablePath: chromium, args: QUIET });
  afterFile(() => browser.close());
  return browser;
}

/** A fresh tab. The test fails if a script throws in it, or it asks for anything from another host. */
export async function newTab(options) {
  launched ??= launch();
  const context = await (await launched).newContext({ viewport: { width: 1280, height: 900 }, ...options });
  const page = Object.assign(await context.newPage(), { requests: [] });
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => message.text().includes('Content Security Policy') && faults.push(message.text()));
  page.on('request', (request) =>
    (/^(http:\/\/(\w+:\w+@)?127\.0\.0\.1|blob:|data:)/.test(request.url()) ? page.requests : faults).push(
      request.url(),
    ),
  );
  afterTest(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return page;
}

export const ALL_ACTIONS = ['promote', 'demote', 'cancel', 'resume', 'pause', 'unpause', 'abort'];

/** A host's route for actions, which passes on what the page posts, as in the docs. */
export async function answerAction(host, request, response) {
  const { action, ...selection } = JSON.parse(await text(request));
  if (selection.until) selection.until = new Date(selection.until);
  response.end(JSON.stringify(await host.queue[action](selection)));
}

/** Mounts the page as a host would, under a path of its own, and gives its URL. */
export async function mountPage(host, { hasActions = false, actions } = {}) {
  const page = createWorkQueuePage(hasActions || actions ? { actionsUrl: '/actions', actions } : undefined);
  const origin = await listen((request, response) => {
    if (request.url === '/actions') return answerAction(host, request, response);
    if (request.url.startsWith('/incidents/'))
      return response.writeHead(200, { 'content-type': 'text/html' }).end('<h1>An incident</h1>');
    return (request.url === '/graphql' ? host.handler : page)(request, response);
  });
  return `${origin}/admin/queue`;
}

export async function openPage(host, search = '', { hasActions, actions, hasClock, ...options } = {}) {
  const page = await newTab(options);
  if (hasClock) await page.clock.install();
  await page.goto(`${await mountPage(host, { hasActions, actions })}${search}`);
  await settled(page);
  return page;
}

/** Holds back the next request whose body has this text. It resolves, once that is sent, to Playwright's route for it. */
export async function holdNext(page, inBody) {
  let held;
  await page.route('**/{graphql,actions}', (route) => {
    if (held || !route.request().postData().includes(inBody)) return route.fallback();
    held = route;
  });
  return () => eventually(() => held ?? Promise.reject(new Error(`No request with "${inBody}" was sent.`)));
}

/** Presses Refresh, and waits until that read has ended. */
export async function refresh(page) {
  // The button is at the top, and a real click would scroll there.
  await page.locator('.read button', { hasText: 'Refresh' }).dispatchEvent('click');
  await settled(page);
}

export const tick = (page, jobId) => page.getByRole('checkbox', { name: `Select job ${jobId}`, exact: true }).check();

export async function cancelSelected(page) {
  await press(page, 'Cancel');
  await page
    .getByRole('dialog')
    .getByRole('button', { name: /^Cancel / })
    .click();
}

/** Two clicks on one spot, as a person makes them. Each lands on whatever is there by then. */
export async function doubleClick(page, button) {
  await button.hover();
  await page.mouse.down();
  await page.mouse.up();
  await sleep(200);
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
}

export const settled = (page) => page.locator('main[aria-busy=false]').waitFor();
export const sees = (page, words) => page.getByText(words).first().waitFor();
export const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();

/** The text of each cell of each row. */
export function cellsOf(page, table) {
  const read = (rows) =>
    // biome-ignore lint/performance/useDomNodeTextContent: the tests are about the text as it is rendered.
    rows.map((row) => [...row.cells].map((cell) => cell.innerText.replace(/\s+/g, ' ').trim()));
  return page.locator(`table[aria-label="${table}"] tbody tr`).evaluateAll(read);
}

/** Waits until the table's rows are those of these jobs. */
export function showsJobs(page, table, jobIds) {
  return eventually(async () =>
    expect((await cellsOf(page, table)).map((cells) => cells.join(' ').match(/#(\d+)/)[1])).toEqual(jobIds),
  );
}

export async function accessibilityFaults(page) {
  await page.evaluate(readFileSync(join(ROOT, 'node_modules/axe-core/axe.min.js'), 'utf8'));
  const { violations } = await page.evaluate(() => globalThis.axe.run());
  return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
}
