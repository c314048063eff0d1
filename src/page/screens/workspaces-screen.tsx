import type { VNode } from 'preact';
import { figureColumns, StatusBadge } from '../components/figure-columns.js';
import { Link } from '../components/link.js';
import { Screen, Section } from '../components/screen.js';
import { type Column, Table } from '../components/table.js';
import { request } from '../data/api.js';
import { WorkspacesDocument } from '../data/operations.generated.js';
import { LARGEST_PAGE, PAGE } from '../data/paging.js';
import type { Head, Workspace } from '../data/replies.js';
import { type Source, useRead } from '../data/use-read.js';
import { addressOf, navigate, type Route } from '../route.js';

type Row = Workspace & Workspace['totals'];
type WorkspacesView = Head & { rows: Row[]; asked: number };

const WORKSPACES: Source<WorkspacesView> = {
  async read({ route, signal }) {
    const asked = route.show === 'all' ? LARGEST_PAGE : PAGE;
    const { workQueue, workQueues } = await request(WorkspacesDocument, { first: asked }, signal);
    return {
      ...workQueue,
      asked,
      rows: (workQueues ?? []).map((workspace) => ({ ...workspace, ...workspace.totals })),
    };
  },
};

function WorstVerdict({ mostUrgent }: Pick<Workspace, 'mostUrgent'>): VNode {
  if (!mostUrgent || mostUrgent.health.status === 'HEALTHY') return <StatusBadge status="HEALTHY" />;
  return (
    <>
      <StatusBadge status={mostUrgent.health.status} /> <span class="name">{mostUrgent.type}</span>
      <span class="detail">{mostUrgent.health.reason}</span>
    </>
  );
}

function OpenWorkspace(): VNode {
  function open(event: SubmitEvent): void {
    event.preventDefault();
    const workspace = String(new FormData(event.target as HTMLFormElement).get('workspace')).trim();
    if (workspace) navigate(addressOf({ workspace }));
  }
  return (
    <form class="tools" onSubmit={open}>
      <input type="search" name="workspace" aria-label="Workspace id" placeholder="Workspace id" />
      <button type="submit">Open</button>
    </form>
  );
}

/** For a viewer who may read every workspace. */
export function WorkspacesScreen({ route }: { route: Route }): VNode {
  const reading = useRead(WORKSPACES, route);
  const { data } = reading;
  const columnsAt = (asOf: string): Column<Row>[] => [
    {
      label: 'Workspace',
      class: 'lead job',
      cell: ({ workspaceId }) => (
        <Link class="name" to={{ workspace: workspaceId }}>
          {workspaceId}
        </Link>
      ),
    },
    ...figureColumns(asOf),
    { label: 'Worst verdict', class: 'verdict', cell: ({ mostUrgent }) => <WorstVerdict mostUrgent={mostUrgent} /> },
  ];
  return (
    <Screen title="Workspaces" reading={reading}>
      <Section
        id="workspaces"
        title="Those that need attention first"
        reading={reading}
        tools={data && <OpenWorkspace />}
      >
        {data && (
          <Table
            label="Workspaces"
            columns={columnsAt(data.asOf)}
            rows={data.rows}
            keyOf={({ workspaceId }) => workspaceId}
            empty="No workspace has queued, running or dead work."
          />
        )}
        {data && data.rows.length === data.asked && (
          <div class="more" tabIndex={-1}>
            <span class="muted">These are the first {data.asked}. Any other can be opened by its id.</span>
            {data.asked < LARGEST_PAGE && (
              <Link to={{ ...route, show: 'all' }} staysInPlace>
                Show up to {LARGEST_PAGE}
              </Link>
            )}
          </div>
        )}
      </Section>
    </Screen>
  );
}
