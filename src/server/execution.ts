import {
  type DocumentNode,
  type ExecutionArgs,
  type ExecutionResult,
  type GraphQLError,
  getOperationAST,
  getVariableValues,
  type OperationDefinitionNode,
} from 'graphql';
import { type CompiledQuery, compileQuery, isCompiledQuery } from 'graphql-jit';
import type { Plugin, YogaInitialContext } from 'graphql-yoga';
import { checkCost, requestError } from './query-limits.js';

/** Runs each operation as compiled code. It is kept for as long as Yoga's cache keeps the parsed document. */
export function compiledExecution(): Plugin {
  // Keyed by operation: one document may hold several.
  const compiled = new WeakMap<OperationDefinitionNode, CompiledQuery | ExecutionResult>();

  function execute({
    schema,
    document,
    operationName,
    contextValue,
    variableValues,
  }: ExecutionArgs): ExecutionResult | Promise<ExecutionResult> {
    // Yoga has refused a request that names no single operation.
    const operation = getOperationAST(document as DocumentNode, operationName) as OperationDefinitionNode;
    // The compiled code checks variables too, but its errors are not the ones that clients know.
    const { errors, coerced } = getVariableValues(schema, operation.variableDefinitions ?? [], variableValues ?? {}, {
      maxErrors: 1,
    });
    if (errors) throw requestError((errors[0] as GraphQLError).message);
    checkCost(document, operation, coerced);
    const query = compiled.get(operation) ?? compileQuery(schema, document, operation.name?.value);
    compiled.set(operation, query);
    // Yoga's own context outlives the request in its weak maps, and would hold on to every loaded row.
    const context = { request: (contextValue as YogaInitialContext).request };
    return isCompiledQuery(query) ? query.query(undefined, context, variableValues) : query;
  }

  return { onExecute: ({ setExecuteFn }) => setExecuteFn(execute) };
}
