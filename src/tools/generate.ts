import { readFileSync, writeFileSync } from 'node:fs';
import { codegen } from '@graphql-codegen/core';
import * as typedDocuments from '@graphql-codegen/typed-document-node';
import * as operationTypes from '@graphql-codegen/typescript-operations';
import { readMigrationFiles } from 'drizzle-orm/migrator';
import { buildSync } from 'esbuild';
import { parse } from 'graphql';

// The first step of the build. It writes the source files that git ignores.

const HEADER = '// Written by src/tools/generate.ts. Do not edit.\n\n';

/** The migrations travel inside the built code, so that a host that bundles it has them. */
function embedMigrations(): void {
  const migrations = readMigrationFiles({ migrationsFolder: 'drizzle' }).map(({ sql, hash }) => ({ parts: sql, hash }));
  const code = `export const MIGRATIONS: { parts: string[]; hash: string }[] = ${JSON.stringify(migrations, null, 2)};\n`;
  writeFileSync('src/db/migrations.generated.ts', HEADER + code);
}

/** Checks the page's operations against the schema, and writes each with the types of its variables and its reply. */
async function typePageOperations(): Promise<void> {
  const location = 'src/page/data/operations.graphql';
  const filename = 'src/page/data/operations.generated.ts';
  const code = await codegen({
    filename,
    schema: parse(readFileSync('schema.graphql', 'utf8')),
    documents: [{ location, document: parse(readFileSync(location, 'utf8')) }],
    plugins: [{ operationTypes: {} }, { typedDocuments: {} }],
    pluginMap: { operationTypes, typedDocuments },
    config: {
      documentMode: 'string',
      scalars: { DateTime: 'string' },
      useTypeImports: true,
    },
  });
  writeFileSync(filename, HEADER + code);
}

/** So does the page. */
function embedPage(): void {
  const { outputFiles } = buildSync({
    entryPoints: ['src/page/app.tsx'],
    outdir: 'unused',
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
    write: false,
    logLevel: 'warning',
  });
  const textOf = (ending: string): string =>
    JSON.stringify(outputFiles.find(({ path }) => path.endsWith(ending))?.text);
  const code = `export const SCRIPT: string = ${textOf('.js')};\nexport const STYLE: string = ${textOf('.css')};\n`;
  writeFileSync('src/server/page.generated.ts', HEADER + code);
}

embedMigrations();
await typePageOperations();
embedPage();
