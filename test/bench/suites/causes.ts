import { errorText } from '../../../dist/errors/error-text.js';
import { causeOf } from '../../../dist/errors/signature.js';
import { times } from '../../support/waiting.ts';
import { errorOf, freshQueue, TYPES, WORKSPACE } from '../fixtures.ts';
import { compare, FEW_ROUNDS, median, timed } from '../measure.ts';

const GROUP = '{ signature pattern jobCount incidentCount firstFailedAt lastFailedAt }';
const letters = (index) => String(index).replace(/\d/g, (digit) => 'ghijklmnop'[digit]);
const job = (index) => ({
  type: TYPES[0],
  incidentId: `inc-${index % 10_000}`,
  description: `Look into alert number ${index}`,
});
const reading =
  ({ read }, fields) =>
  () =>
    timed(() => read(`{ workQueue { ${fields} } }`));

async function groups(server, title, error) {
  const filled = await freshQueue(server);
  await filled.addFailed(100_000, job, error);
  await filled.sql`VACUUM ANALYZE`;
  const groupBy = () => filled.sql`
    SELECT signature, count(*), count(DISTINCT incident_id), min(failed_at), max(failed_at) FROM workqueue.dead_jobs
    WHERE workspace_id = ${WORKSPACE} GROUP BY signature ORDER BY 2 DESC LIMIT 20`;
  const runs = {
    'a plain GROUP BY': () => timed(groupBy),
    'the top 20 groups': reading(filled, `failureGroups ${GROUP}`),
    '50 dead jobs with their groups': reading(filled, `deadJobs { nodes { jobId lastError failureGroup ${GROUP} } }`),
  };
  await compare(`100,000 dead jobs, ${title}`, 'ms', runs, 21);
  await filled.drop();
}

async function search(server, size) {
  const filled = await freshQueue(server);
  await filled.addFailed(size, job, errorOf);
  await filled.add(size, job);
  await filled.sql`VACUUM ANALYZE`;
  const searching = (list, text, fields) => reading(filled, `${list}(filter: { search: "${text}" }) { ${fields} }`);
  await compare(
    `Search in ${size.toLocaleString('en-US')} jobs`,
    'ms',
    {
      'dead jobs, a page of a common word': searching('deadJobs', 'http 503', 'nodes { jobId }'),
      'dead jobs, no match or with totalCount': searching('deadJobs', 'no such words', 'totalCount'),
      'queued jobs, no match or with totalCount': searching('queuedJobs', 'no such words', 'totalCount'),
    },
    FEW_ROUNDS,
  );
  await filled.drop();
}

/** The slowest of many texts that are built to make a pattern backtrack. */
async function hostileText() {
  const units = [
    'a',
    '1',
    '1.',
    'a-',
    'a@',
    ':',
    '1:',
    '"',
    '\\"',
    '/',
    '://a:',
    'token=',
    'password',
    'password   ',
    'bearer ',
    'eyJ',
    'curl ',
    'Key (',
    '1s',
    'a_',
    'Aa',
    'error 500 ',
    'value "',
    'out of range: "',
    '<id>',
    '/a?',
  ];
  console.log('\nRemoving secrets and making a signature, the slowest hostile text (ms)');
  for (const length of [1000, 4000, 16_000, 20_000_000]) {
    const slowest = [];
    for (const unit of units) {
      const error = new Error(''.padEnd(length, unit));
      const runs = [];
      for (const _ of times(5, Number)) runs.push(await timed(() => causeOf('task', errorText(error))));
      slowest.push(median(runs));
    }
    const worst = Math.max(...slowest);
    console.log(
      `  ${length.toLocaleString('en-US').padStart(10)} characters${worst.toFixed(2).padStart(10)}  ${JSON.stringify(units[slowest.indexOf(worst)])}`,
    );
  }
}

export async function causes(server) {
  await hostileText();
  await groups(server, 'one giant group', () => new Error('The model service is overloaded'));
  await groups(server, 'every error unique', (index) => new Error(`No handler for ${letters(index)}`));
  for (const size of [100_000, 1_000_000]) await search(server, size);
}
