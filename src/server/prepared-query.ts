import {
  type DocumentNode,
  type FragmentDefinitionNode,
  GraphQLError,
  type GraphQLSchema,
  getOperationAST,
  getVariableValues,
  isNonNullType,
  type OperationDefinitionNode,
  specifiedRules,
  type ValidationRule,
  type VariableValues,
  validate,
} from 'graphql';
import { type CompiledQuery, compileQuery, isCompiledQuery } from 'graphql-jit';
import { fragmentsOf, parseWithinLimits } from './query-limits.js';
import { requestError, withCode } from './request-errors.js';

/** A one-off query is quicker to interpret than to compile. */
const USES_FOR_COMPILING = 3;
/** Over all the operations of one query. A field takes about 0.2 ms to compile. */
const MOST_COMPILED_FIELDS = 400;

// What a query takes in memory, as measured and rounded up.
const BYTES_PER_CHARACTER = 200;
const BYTES_PER_COMPILED_FIELD = 8000;

const queriesOnly: ValidationRule = (context) => ({
  OperationDefinition(node) {
    if (node.operation === 'query') return;
    context.reportError(
      new GraphQLError(`The work queue has queries only, and no ${node.operation}s.`, { nodes: node }),
    );
  },
});

function parseForClient(text: string): DocumentNode {
  try {
    return parseWithinLimits(text);
  } catch (error) {
    throw error instanceof GraphQLError ? withCode(error, 'GRAPHQL_PARSE_FAILED') : error;
  }
}

/** A query that is within the limits and valid, with the compiled code of its operations once they are in use. */
export class PreparedQuery {
  readonly document: DocumentNode;
  readonly fragments: Map<string, FragmentDefinitionNode>;
  readonly #schema: GraphQLSchema;
  readonly #text: string;
  readonly #compiled = new Map<OperationDefinitionNode, CompiledQuery | undefined>();
  /** The variables that each operation uses where null is not allowed. */
  readonly #nonNullVariables = new Map<OperationDefinitionNode, Set<string>>();
  #compiledFields = 0;
  #uses = 0;

  /** Throws a GraphQLError, or an AggregateError of them. */
  constructor(schema: GraphQLSchema, text: string) {
    this.#schema = schema;
    this.#text = text;
    this.document = parseForClient(text);
    this.fragments = fragmentsOf(this.document);
    const errors = validate(schema, this.document, [...specifiedRules, queriesOnly, this.#noteNonNullVariables]);
    if (errors.length > 0)
      throw new AggregateError(errors.map((error) => withCode(error, 'GRAPHQL_VALIDATION_FAILED')));
  }

  readonly #noteNonNullVariables: ValidationRule = (context) => ({
    OperationDefinition: (operation) => {
      const usages = context.getRecursiveVariableUsages(operation).filter(({ type }) => isNonNullType(type));
      this.#nonNullVariables.set(operation, new Set(usages.map(({ node }) => node.name.value)));
    },
  });

  get bytes(): number {
    return BYTES_PER_CHARACTER * this.#text.length + BYTES_PER_COMPILED_FIELD * this.#compiledFields;
  }

  operationNamed(name: string | null | undefined): OperationDefinitionNode {
    const operation = getOperationAST(this.document, name);
    if (operation) return operation;
    throw new GraphQLError('Could not determine what operation to execute.', {
      extensions: { code: 'OPERATION_RESOLUTION_FAILURE', http: { status: 400 } },
    });
  }

  /** The compiled code checks variables too, but its errors are not the ones that clients know. */
  coerceVariables(operation: OperationDefinitionNode, given: Record<string, unknown>): Record<string, unknown> {
    const definitions = operation.variableDefinitions ?? [];
    const result = getVariableValues(this.#schema, definitions, given, { maxErrors: 1 });
    if (result.errors) throw requestError(result.errors[0]?.message ?? '');
    // graphql 16 has them one level further up.
    const { coerced } = result.variableValues ?? (result as unknown as VariableValues);
    // A nullable variable is valid for an argument that has a default, until the client does send null.
    for (const name of this.#nonNullVariables.get(operation) ?? []) {
      if (coerced[name] === null)
        throw requestError(`Variable "$${name}" must not be null. Leave it out for the default.`);
    }
    return coerced;
  }

  compiledCodeOf(operation: OperationDefinitionNode): CompiledQuery | undefined {
    return this.#compiled.get(operation);
  }

  /** Counts a use of the operation. On every third, until it is compiled, says whether that is worth doing. */
  noteUse(operation: OperationDefinitionNode, fields: number): boolean {
    if (this.#compiled.has(operation) || ++this.#uses % USES_FOR_COMPILING !== 0) return false;
    // The compiled code writes names as plain properties, and this one would set a prototype.
    return this.#compiledFields + fields <= MOST_COMPILED_FIELDS && !this.#text.includes('__proto__');
  }

  compile(operation: OperationDefinitionNode, fields: number): void {
    if (this.#compiled.has(operation)) return;
    const query = compileQuery(this.#schema, this.document, operation.name?.value);
    this.#compiled.set(operation, isCompiledQuery(query) ? query : undefined);
    this.#compiledFields += fields;
  }
}
