import { type GraphQLResolveInfo, Kind } from 'graphql';

/** The names of the fields that a query asks for directly under the one being resolved. Those that it may skip are among them. */
export function selectedFields({ fieldNodes, fragments }: GraphQLResolveInfo): Set<string> {
  const names = new Set<string>();
  // The loop also meets the sets that it adds, and each of them once.
  const selectionSets = new Set(fieldNodes.map((node) => node.selectionSet));
  for (const selectionSet of selectionSets) {
    for (const selection of selectionSet?.selections ?? []) {
      if (selection.kind === Kind.FIELD) names.add(selection.name.value);
      else if (selection.kind === Kind.INLINE_FRAGMENT) selectionSets.add(selection.selectionSet);
      else selectionSets.add(fragments[selection.name.value]?.selectionSet);
    }
  }
  return names;
}
