import type postgres from 'postgres';
import type { Incident, LoadIncidents } from '../graphql/standalone-schema.js';

/** Id types that are compared as themselves, so that their index is used, with the ids that each can hold. */
const NATIVE_IDS: Record<string, [cast: string, shape: RegExp]> = {
  uuid: ['uuid', /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i],
  integer: ['bigint', /^-?\d{1,18}$/],
  bigint: ['bigint', /^-?\d{1,19}$/],
};

/** Reads incidents from a table or view. PostgreSQL resolves and quotes the name, so it cannot be more than a name. */
export async function incidentsIn(sql: postgres.Sql, table: string): Promise<LoadIncidents> {
  const columns = await sql<{ relation: string; name: string; type: string }[]>`
    SELECT attrelid::regclass::text AS relation, attname AS name, atttypid::regtype::text AS type
    FROM pg_attribute WHERE attrelid = to_regclass(${table}) AND attnum > 0`.catch((error) => {
    throw new Error(`--incidents: "${table}" could not be looked up.`, { cause: error });
  });
  const relation = columns[0]?.relation;
  if (!relation) throw new Error(`--incidents: there is no table or view named "${table}".`);
  const types = new Map(columns.map(({ name, type }) => [name, type]));
  const missing = ['id', 'workspace_id', 'title'].find((name) => !types.has(name));
  if (missing) throw new Error(`--incidents: ${relation} has no column "${missing}".`);

  const [cast, shape] = NATIVE_IDS[types.get('id') as string] ?? ['text', /./s];
  const query = `
    SELECT given AS id, coalesce(title::text, '') AS title, ${types.has('url') ? 'url::text' : 'NULL'} AS url
    FROM unnest($2::text[]) given JOIN ${relation} incident ON incident.id::${cast} = given::${cast}
    WHERE incident.workspace_id::text = $1`;
  const load: LoadIncidents = (workspaceId, ids) =>
    sql.unsafe<Incident[]>(query, [workspaceId, ids.filter((id) => shape.test(id))]);
  try {
    await load('', []);
  } catch (error) {
    throw new Error(`--incidents: ${relation} cannot be read.`, { cause: error });
  }
  return load;
}
