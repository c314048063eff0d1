import { cellsOf, mountPage, newTab, openPage, press, sees, showsJobs } from '../support/browser.ts';
import { browserTest } from '../support/needs.ts';
import { HOME, startHost } from '../support/platform.ts';
import { eventually, times } from '../support/waiting.ts';

const BACKLOG = '?tab=backlog';
const search = (page, text) => page.getByRole('searchbox', { name: /^Search/ }).fill(text);

for (const [address, table, make] of [
  ['', 'Dead jobs', (host, jobs) => host.runUntilDead(jobs)],
  [BACKLOG, 'Queued jobs', (host, jobs) => host.failOnce(jobs)],
]) {
  browserTest(`a search of ${table} takes a job's id, an incident's id, and the text of a cause's card`, async () => {
    const host = await startHost({ types: { task: { backoffMs: () => 3_600_000 } } });
    const failure = (where) => new TypeError('fetch failed', { cause: new Error(`Gave up after 31 ms on ${where}`) });
    const [billing, other, mention] = await make(host, [
      { incidentId: 'inc-7', error: failure('billing') },
      { error: failure('storage') },
      { description: 'About inc-7' },
    ]);
    const card = await (await openPage(host)).locator('.cause code', { hasText: 'billing' }).innerText();
    expect(card).toContain('Caused by: Gave up after <duration>');
    const page = await openPage(host, address);

    await search(page, card);
    await showsJobs(page, table, [billing]);
    await search(page, ` #${other} `);
    await sees(page, 'Found by ID');
    await showsJobs(page, address ? table : 'Found jobs', [other]);
    await search(page, 'inc-7');
    await sees(page, 'Only the jobs of the incident inc-7.');
    await showsJobs(page, table, [billing]);
    await press(page, 'Search for the text instead');
    await showsJobs(page, table, [mention]);
    expect(await host.queue.count({ workspaceId: HOME, filter: { search: `#${other}` } })).toBe(0);
  });
}

browserTest(
  'a cause that is filtered by is shown and can be removed, also outside the largest or of another type',
  async () => {
    const host = await startHost();
    const words = times(21, (index) => `Broken ${'abcdefghijklmnopqrstu'[index].repeat(3)}`);
    await host.runUntilDead(
      [...words, ...words].map((message) => ({ error: new Error(message) })),
      10,
    );
    const [rare, other] = await host.runUntilDead([{ error: new Error('A rare one') }, { type: 'other' }]);
    const { jobs } = await host.read(`jobs(jobIds: "${rare}") { ... on DeadJob { failureGroup { signature } } }`);
    const page = await openPage(host, `?cause=${jobs[0].failureGroup.signature}`);

    await showsJobs(page, 'Dead jobs', [rare]);
    await page.getByRole('combobox', { name: 'Type' }).selectOption('other');
    await sees(page, 'No dead job matches these filters.');
    await sees(page, 'Only task jobs with the cause A rare one');
    await press(page, 'Show every cause');
    await showsJobs(page, 'Dead jobs', [other]);
  },
);

browserTest('Find by ID says that it sets the other filters aside, and Back undoes a search', async () => {
  const host = await startHost();
  const [high, low] = await host.enqueueMany([{ priority: 'HIGH' }, { priority: 'LOW' }]);
  const page = await openPage(host, `${BACKLOG}&priority=HIGH`);
  const find = page.getByRole('searchbox', { name: 'Find by ID' });

  await find.fill(low);
  await sees(page, 'The other filters are not applied.');
  await showsJobs(page, 'Queued jobs', [low]);
  await press(page, 'Apply them instead');
  await showsJobs(page, 'Queued jobs', [high]);
  expect(await find.inputValue()).toBe('');

  await search(page, 'nothing like it');
  await sees(page, 'No job matches these filters.');
  await page.goBack();
  await showsJobs(page, 'Queued jobs', [high]);
  await eventually(async () => expect(await page.getByRole('searchbox', { name: /^Search/ }).inputValue()).toBe(''));
});

browserTest('Find by ID takes a JSON array, and names its limit without spoiling the address', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany(times(500, () => ({})));
  const page = await openPage(host, BACKLOG);
  const find = page.getByRole('searchbox', { name: 'Find by ID' });

  await find.fill(JSON.stringify(times(3500, (index) => String(index + 1))));
  await sees(page, 'Up to 500 job ids can be looked up at once, and these are 3,500.');
  expect(page.url()).not.toContain('ids=');
  await find.fill(JSON.stringify(ids));
  await showsJobs(page, 'Queued jobs', ids);
  await page.reload();
  await showsJobs(page, 'Queued jobs', ids);
  expect(await page.getByText('Not found').count()).toBe(0);
});

for (const [address, message, wayBack] of [
  [`${BACKLOG}&workspace=hmoe`, 'There is no workspace "hmoe" that you may read.', 'Open your own workspace'],
  ['?tab=workspaces', 'You may not read the work queues of all workspaces.', 'Open your own workspace'],
  [
    `${BACKLOG}&priority=urgent`,
    'the priority "urgent", which is none of critical, high, normal, low.',
    'Clear the filters',
  ],
  ['?tab=finished&outcome=gone', 'the outcome "gone", which is none of completed, cancelled.', 'Clear the filters'],
  [`?type=${'x'.repeat(300)}`, '255', 'Clear the filters'],
]) {
  browserTest(`the wrong address ${address.slice(0, 40)} gets a plain message and a way back`, async () => {
    const page = await newTab();
    await page.goto(`${await mountPage(await startHost())}${address}`);
    await page.getByRole('alert').getByText(message).waitFor();
    await page.getByRole('link', { name: wayBack }).click();
    await page.locator('.workspace', { hasText: HOME }).waitFor();
    expect(await page.getByRole('alert').count()).toBe(0);
  });
}

browserTest('"No incident" stands for a job with none and for one whose incident was deleted', async () => {
  const host = await startHost();
  const ids = await host.enqueueMany([{}, { incidentId: 'deleted' }]);
  const page = await openPage(host, BACKLOG);
  expect((await cellsOf(page, 'Queued jobs')).map((cells) => cells[4])).toEqual(['No incident', 'No incident']);
  await page.getByRole('link', { name: `task #${ids[1]}` }).click();
  await page.locator('.facts').getByText('No incident').waitFor();
});
