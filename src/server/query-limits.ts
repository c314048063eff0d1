import {
  type DocumentNode,
  type FieldNode,
  type FragmentDefinitionNode,
  Kind,
  Lexer,
  parse,
  print,
  type SelectionSetNode,
  Source,
  TokenKind,
} from 'graphql';
import { LIMITS } from '../model/limits.js';
import { refuseQuery } from './request-errors.js';

// These limits come before validation, whose time grows with the square of a query's size.

const OPENING: string[] = [TokenKind.BRACE_L, TokenKind.BRACKET_L];
const CLOSING: string[] = [TokenKind.BRACE_R, TokenKind.BRACKET_R];

/** For each error, graphql-js looks for its line from the start of the query. In a long one that takes too long. */
const LOCATED = { length: 10_000, lines: 300 };

/** Gives the number of lines. It comes before parsing, because the parser recurses once for each level of nesting. */
function checkTokens(source: Source): number {
  const lexer = new Lexer(source);
  let tokens = 0;
  let depth = 0;
  for (let token = lexer.advance(); token.kind !== TokenKind.EOF; token = lexer.advance()) {
    if (OPENING.includes(token.kind)) depth += 1;
    if (CLOSING.includes(token.kind)) depth -= 1;
    if (++tokens > LIMITS.queryTokens) refuseQuery('token', LIMITS.queryTokens);
    // Selections are measured exactly below. This leaves room for the values of their arguments.
    if (depth > 2 * LIMITS.queryDepth) refuseQuery('depth', LIMITS.queryDepth);
    if (token.kind === TokenKind.NAME && token.value.length > LIMITS.queryNameLength) {
      refuseQuery('name length', LIMITS.queryNameLength);
    }
  }
  return lexer.line;
}

export function fragmentsOf(document: DocumentNode): Map<string, FragmentDefinitionNode> {
  const fragments = document.definitions.filter((each) => each.kind === Kind.FRAGMENT_DEFINITION);
  return new Map(fragments.map((fragment) => [fragment.name.value, fragment]));
}

/** The selections that ask for one place in the reply. Validation compares each pair of them. */
interface Place {
  fields: FieldNode[];
  children: Map<string, Place>;
}

const newPlace = (): Place => ({ fields: [], children: new Map() });

function argumentsLength(field: FieldNode): number {
  return (field.arguments ?? []).reduce((length, argument) => length + print(argument).length, 0);
}

/** One for each pair of fields in the same place, and one more for each character of that pair's arguments. */
function repetitionIn({ fields, children }: Place): number {
  const others = fields.length - 1;
  const here = others > 0 ? fields.reduce((sum, field) => sum + others * (0.5 + argumentsLength(field)), 0) : 0;
  return children.values().reduce((sum, child) => sum + repetitionIn(child), here);
}

/**
 * Walks the selections with fragments spread out, and stops at the first limit that is passed, so it
 * takes bounded time even on fragments that are circular or double at each level.
 */
function checkSelections(roots: SelectionSetNode[], fragments: Map<string, FragmentDefinitionNode>): void {
  const spreading = new Set<FragmentDefinitionNode>();
  let selections = 0;
  let aliases = 0;

  function checkField(field: FieldNode, parent: Place, depth: number): void {
    if (field.alias && ++aliases > LIMITS.queryAliases) refuseQuery('alias', LIMITS.queryAliases);
    const name = (field.alias ?? field.name).value;
    const place = parent.children.getOrInsertComputed(name, newPlace);
    place.fields.push(field);
    if (field.selectionSet) walk(field.selectionSet, place, depth + 1);
  }

  function walk({ selections: nodes }: SelectionSetNode, place: Place, depth: number): void {
    if (depth > LIMITS.queryDepth) refuseQuery('depth', LIMITS.queryDepth);
    for (const node of nodes) {
      if (++selections > LIMITS.queryFields) refuseQuery('field', LIMITS.queryFields);
      if (node.kind === Kind.FIELD) {
        checkField(node, place, depth);
      } else if (node.kind === Kind.INLINE_FRAGMENT) {
        walk(node.selectionSet, place, depth);
      } else {
        // Validation names a fragment that is unknown or circular.
        const fragment = fragments.get(node.name.value);
        if (!fragment || spreading.has(fragment)) continue;
        spreading.add(fragment);
        walk(fragment.selectionSet, place, depth);
        spreading.delete(fragment);
      }
    }
  }

  let repetition = 0;
  for (const root of roots) {
    const place = newPlace();
    walk(root, place, 1);
    repetition += repetitionIn(place);
  }
  if (repetition > LIMITS.queryRepetition) refuseQuery('repetition', LIMITS.queryRepetition);
}

export function parseWithinLimits(text: string): DocumentNode {
  const source = new Source(text);
  const lines = checkTokens(source);
  const document = parse(source, { noLocation: text.length > LOCATED.length || lines > LOCATED.lines });
  if (document.definitions.length > LIMITS.queryDefinitions) {
    refuseQuery('operation and fragment', LIMITS.queryDefinitions);
  }
  const selectionsOf = (kind: Kind): SelectionSetNode[] =>
    document.definitions.flatMap((each) => (each.kind === kind && 'selectionSet' in each ? each.selectionSet : []));
  const fragments = fragmentsOf(document);
  checkSelections(selectionsOf(Kind.OPERATION_DEFINITION), fragments);
  // Fragments that no operation uses are validated too.
  checkSelections(selectionsOf(Kind.FRAGMENT_DEFINITION), new Map());
  return document;
}
