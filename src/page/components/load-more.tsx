import type { VNode } from 'preact';
import type { Reading, View } from '../data/use-read.js';
import { number } from '../format.js';

/** The foot of the list that has this name in the view. */
export function LoadMore({ reading, name }: { reading: Reading<View>; name: string }): VNode | null {
  const { data, isLoading, pageError } = reading;
  const list = data?.lists?.[name];
  if (!list?.nodes.length) return null;
  const { nodes, totalCount, pageInfo } = list;
  return (
    <div class="more" tabIndex={-1}>
      <span class="muted">
        Showing {number(nodes.length)} of{' '}
        {number(pageInfo.hasNextPage ? Math.max(totalCount, nodes.length) : nodes.length)}
      </span>
      {pageError?.list === name && (
        <span class="alarming" role="alert">
          The next rows could not be read. {pageError.message}
        </span>
      )}
      {pageInfo.hasNextPage && (
        <button type="button" aria-disabled={isLoading} onClick={() => isLoading || reading.loadMore(name)}>
          Load more
        </button>
      )}
    </div>
  );
}
