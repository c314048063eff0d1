/** Every size past which input is refused. `docs/limits.md` lists them for users. */
export const LIMITS = {
  /** Three names share an index entry, which PostgreSQL caps at 2,704 bytes. */
  nameLength: 255,
  descriptionLength: 4_000,
  errorLength: 4_000,
  searchLength: 500,
  reasonLength: 1_000,
  progressLength: 1_000,
  cronLength: 1_000,
  payloadBytes: 1_500_000,
  payloadDepth: 200,
  batchJobs: 1_000_000,
  batchLength: 200_000_000,
  attempts: 1_000_000,
  concurrency: 100_000,
  runDueAttempts: 100_000,
  runDueAttemptsOfJob: 1_000,
  typeLimit: 1_000_000_000,
  filterValues: 500,
  pageSize: 500,
  idsPerLookup: 500,
  selectedIds: 100_000,
  readMs: 10_000,
  /** A row can hold 16 kB of text, so this many can take 80 MB. */
  rowsPerRequest: 5_000,
  waitMs: 10_000,
  waitingPerWorkspace: 1_000,
  waitingInAll: 5_000,
  requestBytes: 1_000_000,
  requestValues: 10_000,
  bodyMs: 10_000,
  replyBytes: 10_000_000,
  queryTokens: 15_000,
  queryNameLength: 255,
  queryDefinitions: 100,
  queryDepth: 20,
  queryFields: 2_000,
  queryAliases: 200,
  queryRepetition: 10_000,
  queryCost: 100_000,
} as const;

/** What a read counts for against `rowsPerRequest`, where that is not simply its rows. */
export const ROW_WEIGHTS = {
  /** It may read every job of the workspace. */
  search: 500,
  /** Any other filter. It may pass over many jobs for each that it finds. */
  filter: 50,
  allJobIds: 2_000,
  /** An incident of a failure group is only an id until the host loads it. */
  incident: 0.1,
  /** It is read once, however many groups list it. */
  relatedGroup: 0.1,
} as const;

/** The longest duration that is accepted anywhere. */
export const CENTURY_MS: number = 100 * 365 * 86_400_000;
