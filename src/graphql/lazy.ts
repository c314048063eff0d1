/** Computes a value when it is first asked for, and keeps it. */
export function lazy<Value>(compute: () => Value): () => Value {
  let kept: { value: Value } | undefined;
  return () => {
    kept ??= { value: compute() };
    return kept.value;
  };
}

/** The same, once for each key. */
export function lazyByKey<Value>(): (key: string, compute: () => Value) => Value {
  const kept = new Map<string, Value>();
  return (key, compute) => {
    if (!kept.has(key)) kept.set(key, compute());
    return kept.get(key) as Value;
  };
}
