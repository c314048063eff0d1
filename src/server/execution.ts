import {
  type DocumentNode,
  type ExecutionArgs,
  type ExecutionResult,
  getOperationAST,
  type OperationDefinitionNode,
} from 'graphql';
import { type CompiledQuery, compileQuery, isCompiledQuery } from 'graphql-jit';
import type { Plugin } from 'graphql-yoga';
import { checkCost } from './query-limits.js';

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
    checkCost(document, operation, variableValues);
    const query = compiled.get(operation) ?? compileQuery(schema, document, operation.name?.value);
    compiled.set(operation, query);
    return isCompiledQuery(query) ? query.query(undefined, contextValue, variableValues) : query;
  }

  return { onExecute: ({ setExecuteFn }) => setExecuteFn(execute) };
}
