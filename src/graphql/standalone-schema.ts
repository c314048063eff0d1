import SchemaBuilder from '@pothos/core';
import RelayPlugin, { decodeGlobalID, encodeGlobalID, resolveNodes } from '@pothos/plugin-relay';
import { assertInterfaceType, type GraphQLResolveInfo, type GraphQLSchema } from 'graphql';
import * as v from 'valibot';
import { LIMITS } from '../model/limits.js';
import type { Reader } from '../read/reader.js';
import { list, object } from '../validation/input.js';
import { parseArguments } from './errors.js';
import type { Awaitable, Builder, Host, Viewer } from './host.js';
import { ID_DESCRIPTION, nodeKey, parseNodeKey } from './relay/node-id.js';
import { type OnList, RequestContext } from './request-context.js';
import { addTypes } from './schema/add-types.js';
import { nonNull, nullable } from './schema/fields.js';

export interface Incident {
  /** The id that was given to `enqueue`. */
  id: string;
  title: string;
  url?: string | null | undefined;
}

export type LoadIncidents = (workspaceId: string, ids: string[]) => Awaitable<readonly Incident[]>;

type Row = Incident & { workspaceId: string };

/** Far past the longest that two names can make. */
const LONGEST_ID = 5000;

const nodesArguments = object({ ids: list(v.string(), LIMITS.idsPerLookup) });

function createBuilder(): Builder {
  const described = (description: string): { description: string } => ({ description });
  return new SchemaBuilder({
    plugins: [RelayPlugin],
    relay: {
      // The plugin's own fields fail as a whole for one bad id.
      nodeQueryOptions: false,
      nodesQueryOptions: false,
      nodeTypeOptions: described('An object that can be fetched again by its `id`.'),
      idFieldOptions: described(ID_DESCRIPTION),
      pageInfoFieldOptions: described('Where this page is in the list.'),
      cursorFieldOptions: described('Pass it as `after` or `before`.'),
      pageInfoTypeOptions: described('Where a page is in its list.'),
      hasNextPageFieldOptions: described('Whether any job comes after this page.'),
      hasPreviousPageFieldOptions: described('Whether any job comes before this page.'),
      startCursorFieldOptions: described("The first job's cursor. Null on an empty page."),
      endCursorFieldOptions: described("The last job's cursor. Null on an empty page."),
    },
  }) as unknown as Builder;
}

function addNodeFields(builder: Builder): void {
  const node = builder.nodeInterfaceRef();

  function decode(id: string, { schema }: GraphQLResolveInfo): { typename: string; id: string } | null {
    if (id.length > LONGEST_ID) return null;
    try {
      const decoded = decodeGlobalID(id);
      const isNode = schema
        .getImplementations(assertInterfaceType(schema.getType('Node')))
        .objects.some(({ name }) => name === decoded.typename);
      return isNode && encodeGlobalID(decoded.typename, decoded.id) === id ? decoded : null;
    } catch {
      return null;
    }
  }

  const load = async (id: string, context: object, info: GraphQLResolveInfo): Promise<unknown> =>
    (await resolveNodes(builder, context, info, [decode(id, info)]))[0];

  builder.queryType({
    description: 'Queries only. Every change to a job is a function that the host calls.',
    fields: (t) => ({
      node: t.field({
        type: node,
        ...nullable("The object with this id. Null when there is none, or it is not the viewer's to read."),
        args: { id: t.arg.id({ required: true, description: 'The `id` of a node.' }) },
        resolve: (_, { id }, context, info) => load(String(id), context, info),
      }),
      nodes: t.field({
        type: [node],
        nullable: { list: false, items: true },
        description: 'As `node`, for each id in the order asked.',
        args: { ids: t.arg.idList({ required: true, description: 'Up to 500 ids.' }) },
        resolve: (_, args, context, info) =>
          parseArguments('nodes', nodesArguments, args).ids.map((id) => load(id, context, info)),
      }),
    }),
  });
}

/** What the standalone schema is executed with. */
export interface StandaloneContext {
  request: RequestContext;
}

export interface StandaloneSchema {
  schema: GraphQLSchema;
  createContext(viewer: Awaitable<Viewer | null | undefined>, onList: OnList): StandaloneContext;
}

/** The schema for a host that has none of its own. It is `addWorkQueue` on a builder with a plain Incident. */
export function createStandaloneSchema(reader: Reader, loadIncidents: LoadIncidents): StandaloneSchema {
  const builder = createBuilder();
  const type = builder.objectRef<Row>('Incident');
  const incident = {
    type,
    load: async (workspaceId: string, ids: string[]): Promise<Row[]> =>
      (await loadIncidents(workspaceId, ids)).map(({ id, title, url }) => ({
        id: String(id),
        title,
        url,
        workspaceId,
      })),
    idOf: (row: Row): string => row.id,
    workspaceOf: (row: Row): string => row.workspaceId,
  };
  const host: Host = { reader, viewer: () => null, incident: incident as unknown as Host['incident'] };
  // It is kept on the context itself. In a WeakMap, every loaded row would outlive the request and slow garbage collection.
  const requestOf = (context: object): RequestContext => (context as StandaloneContext).request;
  addTypes(builder, host, requestOf);

  builder.node(type, {
    description:
      "An incident of the platform. Inside a host's schema it is the host's own type, which gains `deadJobs`.",
    id: { resolve: (row) => nodeKey(row.workspaceId, row.id) },
    loadWithoutCache: async (key: string, context: object) => {
      const wanted = parseNodeKey(key);
      const request = requestOf(context);
      if (!wanted || !(await request.mayRead(wanted.workspaceId))) return null;
      return (await request.within(wanted.workspaceId).incidents().load(wanted.id)) as Row | null;
    },
    fields: (t) => ({
      incidentId: t.exposeString('id', nonNull("The platform's own id, as given to `enqueue`.")),
      title: t.exposeString('title', nonNull('What the incident is called.')),
      url: t.exposeString('url', nullable("The incident's page, if it has one.")),
    }),
  });
  addNodeFields(builder);
  // The order of an enum's values is part of its meaning.
  const schema = builder.toSchema({ sortSchema: false });
  return {
    schema,
    createContext: (viewer, onList) => ({ request: new RequestContext({ ...host, viewer: () => viewer }, {}, onList) }),
  };
}
