import { readFileSync } from 'node:fs';
import {
  buildSchema,
  findBreakingChanges,
  getNamedType,
  getNullableType,
  isCompositeType,
  isListType,
  isObjectType,
  isSpecifiedScalarType,
} from 'graphql';
import { FIELDS } from '../../dist/server/query-cost.js';
import { printedSchema, servedSchema } from '../support/schema.ts';

const read = (path) => readFileSync(new URL(path, import.meta.url), 'utf8');

test('schema.graphql is what the code serves (if not, run "npm run schema")', () => {
  expect(read('../../schema.graphql')).toBe(printedSchema());
});

test('it accepts everything that clients were promised', () => {
  expect(findBreakingChanges(buildSchema(read('./promised.graphql')), servedSchema())).toEqual([]);
});

test('it has queries only, and no payload', () => {
  const schema = servedSchema();
  expect([schema.getMutationType(), schema.getSubscriptionType()].filter(Boolean)).toEqual([]);
  expect(printedSchema()).not.toMatch(/^ +payload/m);
});

test('every type, field, argument and enum value has a description', () => {
  const types = Object.values(servedSchema().getTypeMap()).filter(
    (type) => !type.name.startsWith('__') && !isSpecifiedScalarType(type),
  );
  const members = types.flatMap((type) => type.getValues?.() ?? Object.values(type.getFields?.() ?? {}));
  const all = [...types, ...members, ...members.flatMap((member) => member.args ?? [])];

  expect(all.length).toBeGreaterThan(200);
  expect(all.filter(({ description }) => !description).map(({ name }) => name)).toEqual([]);
});

test('the cost limit knows every field that gives many objects', () => {
  const types = Object.values(servedSchema().getTypeMap()).filter(
    (type) => isObjectType(type) && !type.name.startsWith('__'),
  );
  const givesMany = ({ type }) =>
    String(getNamedType(type)).endsWith('Connection') ||
    (isListType(getNullableType(type)) && isCompositeType(getNamedType(type)));
  const names = new Set(
    types.flatMap((type) =>
      Object.values(type.getFields())
        .filter(givesMany)
        .map(({ name }) => name),
    ),
  );

  // These two are as long as the page or the ids above them.
  expect([...names].filter((name) => !FIELDS.has(name)).sort()).toEqual(['edges', 'nodes']);
});
