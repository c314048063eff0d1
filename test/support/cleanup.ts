const scopes = { test: [], file: [] };

/** Registers something to undo when the test ends, last first. */
export function afterTest(undo) {
  scopes.test.push(undo);
}

export function afterFile(undo) {
  scopes.file.push(undo);
}

export async function cleanUp(scope) {
  const errors = [];
  for (const undo of scopes[scope].splice(0).reverse()) {
    await (async () => undo())().catch((error) => errors.push(error));
  }
  if (errors.length > 0) throw errors[0];
}
