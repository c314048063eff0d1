import autocannon from 'autocannon';

export function graphqlRequest(url, query, variables) {
  return {
    url,
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ query: String(query), variables }),
  };
}

/** Requests per second over eight connections. Every reply must be a whole answer. */
export async function requestsPerSecond(request, seconds = 3) {
  const verifyBody = (body) => body.length > 3000 && !body.includes('"errors"');
  const result = await autocannon({ ...request, connections: 8, duration: seconds, verifyBody });
  if (result.errors + result.non2xx + result.mismatches > 0) throw new Error(`${request.url} gave bad replies.`);
  return result.requests.total / result.duration;
}
