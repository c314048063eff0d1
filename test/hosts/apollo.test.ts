import { transformSync } from 'esbuild';
import { blocksOf } from '../support/markdown.ts';
import { startHost } from '../support/platform.ts';
import { eventually, times } from '../support/waiting.ts';

// Apollo's graphql-tag is CommonJS, and Jest lets it require graphql only once that has been evaluated.
const { ApolloClient, gql, HttpLink, InMemoryCache } = await import('@apollo/client');
const { relayStylePagination } = await import('@apollo/client/utilities');

/** Runs the docs' own code for the cache. */
function cacheOfTheDocs() {
  const source = blocksOf('docs/graphql.md', 'ts').find((block) => block.includes('InMemoryCache'));
  const { code } = transformSync(source.replace(/^import .*$/gm, ''), { loader: 'ts' });
  return new Function('InMemoryCache', 'relayStylePagination', `${code}; return cache;`)(
    InMemoryCache,
    relayStylePagination,
  );
}

test('in Apollo, set up as the docs say, loaded pages stay when another query asks for other fields', async () => {
  const host = await startHost();
  await host.runUntilDead(times(6, () => ({})));
  let requests = 0;
  const fetch = (...args) => ++requests && host.handler.fetch(...args);
  const client = new ApolloClient({
    cache: cacheOfTheDocs(),
    link: new HttpLink({ uri: 'http://localhost/graphql', fetch }),
  });
  const query = gql`query ($after: String) { workQueue { id totals { dead } summaries { id dead health { status } }
    failureGroups { signature retrying jobCount } deadJobs(first: 2, after: $after) { edges { node { id jobId } } pageInfo { endCursor } } } }`;
  const watched = client.watchQuery({ query });
  const subscription = watched.subscribe(() => {});
  const loaded = () => watched.getCurrentResult().data.workQueue.deadJobs;
  await eventually(() => expect(loaded().edges).toHaveLength(2));
  await watched.fetchMore({ variables: { after: loaded().pageInfo.endCursor } });

  await client.query({
    query: gql`{ workQueue { id totals { queued } summaries { id queued health { reason } } failureGroups { signature retrying pattern } } }`,
  });
  expect([client.readQuery({ query }).workQueue.deadJobs.edges.length, requests]).toEqual([4, 3]);
  subscription.unsubscribe();
  client.stop();
});
