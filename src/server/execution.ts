import { type ExecutionResult, execute } from 'graphql';
import type { GraphQLParams } from 'graphql-yoga';
import { LRUCache } from 'lru-cache';
import type { Log } from '../errors/log.js';
import type { StandaloneSchema } from '../graphql/standalone-schema.js';
import { FairSemaphore } from '../model/fair-semaphore.js';
import { LIMITS } from '../model/limits.js';
import { type Sender, turnOf } from './admission.js';
import { Pacer } from './pacer.js';
import { PreparedQuery } from './prepared-query.js';
import { type CostInput, checkCost, FIELDS } from './query-cost.js';
import { checkTextsOf, toJsonWithinLimit } from './reply-limit.js';
import { maskError, requestError } from './request-errors.js';

const CACHE_BYTES = 16_000_000;
const LARGEST_CACHED_BYTES = CACHE_BYTES / 4;

/** V8 keeps compiled code for a while after its last use, so the cache alone would not bound it. */
const COMPILED_FIELDS_PER_MINUTE = 2000;

/** Requests are weighed in rows. The values of a reply take time and memory too, and this many count as one. */
const VALUES_PER_ROW = 20;
/** A request of up to this weight, as each screen of the page is, runs at once. */
const LIGHT_WEIGHT = 150;
const LIGHT_CHARACTERS = 200_000;
/** The heaviest request leaves room beside it for ordinary ones of other workspaces. */
const WEIGHT_AT_ONCE = LIMITS.rowsPerRequest + 1500;

/** Yoga sends what `stringify` gives, with the status 200. */
type Reply = ExecutionResult & { stringify(): string };

interface Execution {
  query: PreparedQuery;
  input: CostInput;
  params: GraphQLParams;
  sender: Sender;
  isLight: boolean;
}

/** Answers admitted requests in bounded memory, and in a bounded share of the process's time. */
export class Executor {
  readonly #standalone: StandaloneSchema;
  readonly #log: Log;
  readonly #queries = new LRUCache<string, PreparedQuery>({
    maxSize: CACHE_BYTES,
    maxEntrySize: LARGEST_CACHED_BYTES,
    sizeCalculation: (query) => query.bytes,
  });
  readonly #preparing = new Pacer();
  readonly #heavyRequests = new Pacer();
  readonly #memory = new FairSemaphore({ capacity: WEIGHT_AT_ONCE, perKey: WEIGHT_AT_ONCE });
  /** How long a row's texts are is not known beforehand, so a workspace's last reads tell. */
  readonly #hasLongTexts = new LRUCache<string, true>({ max: 1000, ttl: 10_000 });
  #compiling = { since: 0, fields: 0 };

  constructor(standalone: StandaloneSchema, log: Log) {
    this.#standalone = standalone;
    this.#log = log;
  }

  async answer(params: GraphQLParams, sender: Sender): Promise<Reply> {
    // Yoga refuses "NULL" itself. It would leave "HALT" without effect, since the reply reaches it as text.
    if (params.onError === 'HALT') throw requestError('"onError" can only be "PROPAGATE".', { status: 400 });
    const turn = turnOf(sender);
    const text = params.query ?? '';
    const query =
      this.#queries.get(text) ??
      (await this.#preparing.run(turn, () => new PreparedQuery(this.#standalone.schema, text)));
    const operation = query.operationNamed(params.operationName);
    const variables = query.coerceVariables(operation, params.variables ?? {});
    const input = { operation, fragments: query.fragments, variables };
    const { values, rows, compiledFields } = checkCost(input);

    // Nothing is kept or compiled for a stranger.
    if (sender.workspaceId !== null) {
      if (!this.#queries.has(text)) this.#queries.set(text, query);
      if (query.noteUse(operation, compiledFields) && this.#mayCompile(compiledFields)) {
        await this.#preparing.run(turn, () => query.compile(operation, compiledFields));
        // The cache weighs an entry only when it is added.
        this.#queries.delete(text);
        this.#queries.set(text, query);
      }
    }

    const weight = Math.ceil(Math.min(Math.max(rows, values / VALUES_PER_ROW), LIMITS.rowsPerRequest));
    const isLight = weight <= LIGHT_WEIGHT && !this.#hasLongTexts.has(turn);
    const run = (): Promise<Reply> => this.#execute({ query, input, params, sender, isLight });
    return isLight ? run() : this.#heavyRequests.run(turn, () => this.#memory.run(turn, weight, run));
  }

  #mayCompile(fields: number): boolean {
    const now = performance.now();
    if (now - this.#compiling.since > 60_000) this.#compiling = { since: now, fields: 0 };
    if (this.#compiling.fields + fields > COMPILED_FIELDS_PER_MINUTE) return false;
    this.#compiling.fields += fields;
    return true;
  }

  async #execute({ query, input, params, sender, isLight }: Execution): Promise<Reply> {
    const { schema, createContext } = this.#standalone;
    const lengths = new Map<string, number>();
    const context = createContext(sender.viewer, (field, length) => {
      if (length <= (lengths.get(field) ?? FIELDS.get(field)?.size ?? 1)) return;
      checkCost({ ...input, lengths: new Map(lengths).set(field, length) });
      lengths.set(field, length);
    });

    const { operationName, variables: variableValues } = params;
    const compiled = query.compiledCodeOf(input.operation);
    const { data, errors } = await (compiled
      ? compiled.query(undefined, context, variableValues)
      : execute({ schema, document: query.document, operationName, variableValues, contextValue: context }));
    const result = errors ? { data, errors: errors.map((error) => maskError(error, this.#log).toJSON()) } : { data };
    await context.request.end();
    if (context.request.charactersRead > LIGHT_CHARACTERS) this.#hasLongTexts.set(turnOf(sender), true);
    if (!isLight || lengths.size > 0) checkTextsOf(result);
    const json = toJsonWithinLimit(result);
    return { stringify: () => json };
  }
}
