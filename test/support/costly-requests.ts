import { times } from './waiting.ts';

const repeat = (count, make) => times(count, make).join(' ');
const JOB = 'id jobId type description priority workflowId agent attempts lastError(maxLength: 4000) enqueuedAt';
const FAILURE =
  'failedAt incident { id incidentId title url } failureGroup { signature type jobCount incidentCount firstFailedAt lastFailedAt }';
const BAD_CURSOR = 'deadJobs(first: 0, after: "x") { totalCount }';
const pages = (count, fields) =>
  `{ workQueue { ${repeat(count, (page) => `p${page}: deadJobs(first: ${500 - page}) { nodes { ${fields} } }`)} } }`;

/** The most that a request within the limits can take, by what it takes. Each is made from a running number. */
export const COSTLY_REQUESTS = {
  'new 13 kB queries': (n) => ({
    query: `{ workQueue { ${repeat(95, (index) => `a${n}_${index}: deadJobs(first: 1) { nodes { ${JOB} failedAt } }`)} } }`,
  }),
  'queries that are each sent often enough to be compiled': (n) => ({
    query: `{ workQueue { ${repeat(30, (index) => `a${n >> 2}_${index}: deadJobs(first: 1) { nodes { ${JOB} } }`)} } }`,
  }),
  'queries padded to 990 kB': (n) => ({ query: `{ workQueue { a${n}: asOf } } #${'x'.repeat(990_000)}` }),
  'queries of comments alone': (n) => ({ query: `{ a${n}: __typename } ${'#\n'.repeat(330_000)}` }),
  'repeated fields': (n) => ({
    query: `{ a${n}: workQueue { ${repeat(2, (index) => `b${index}: id `.repeat(99))} } }`,
  }),
  'invalid queries': (n) => ({ query: `{ workQueue { ${repeat(1900, (index) => `unknown${n}_${index}`)} } }` }),
  'a megabyte of variables': () => ({
    query: '{ __typename }',
    variables: { unused: times(9900, () => 'é'.repeat(47)) },
  }),
  'the most rows': () => ({ query: pages(10, 'jobId') }),
  'the most values': () => ({
    query: pages(8, `id jobId type priority workflowId agent attempts enqueuedAt ${FAILURE}`),
  }),
  'the largest reply': () => ({ query: pages(1, JOB) }),
  'a reply past its limit': () => ({ query: pages(10, JOB) }),
  'an error in every row': () => ({
    query: pages(
      1,
      repeat(7, (index) => `e${index}: incident { ${BAD_CURSOR} }`),
    ),
  }),
  'an error in every row of every page': () => ({ query: pages(10, `incident { ${BAD_CURSOR} }`) }),
  'many light requests with short replies': () => ({
    query: '{ workQueue { deadJobs(first: 150) { nodes { id } } } }',
  }),
  'many light requests': () => ({ query: `{ workQueue { deadJobs(first: 150) { nodes { ${JOB} ${FAILURE} } } } }` }),
  'the most searches': (n) => ({
    query: `{ workQueue { ${repeat(10, (index) => `s${index}: queuedJobs(filter: { search: "no ${n} ${index}" }) { totalCount }`)} } }`,
  }),
  'the most Select Alls': () => ({
    query: `{ workQueue { queuedJobs { ${repeat(2, (index) => `a${index}: allJobIds`)} } } }`,
  }),
  introspection: (n) => ({
    query: `{ __schema { types { fields { ${repeat(6, (index) => `a${n}_${index}: description`)} } } } }`,
  }),
};

/** Texts as long as can be stored, in letters that take two bytes in memory. */
export const longText = (n) => `${n} ${'語 '.repeat(1990)}`;
