import type { FieldRef } from '@pothos/core';
import type { Builder, Types } from '../host.js';

const PROBE = '2020-01-02T03:04:05.678Z';

/** Any object's or interface's field builder. */
type Fields<Parent> =
  PothosSchemaTypes.FieldBuilder<Types, Parent, 'Object'> | PothosSchemaTypes.FieldBuilder<Types, Parent, 'Interface'>;

type TimeField<Instant> = <Parent>(
  t: Fields<Parent>,
  description: string,
  read: (parent: Parent, context: object) => Instant | Promise<Instant>,
) => FieldRef<Types>;

export interface TimeFields {
  time: TimeField<string>;
  nullableTime: TimeField<string | null>;
}

function acceptsText(serialize: ((value: unknown) => unknown) | undefined): boolean {
  try {
    return JSON.stringify(serialize ? serialize(PROBE) : PROBE) === JSON.stringify(PROBE);
  } catch {
    return false;
  }
}

/**
 * Makes DateTime fields. The host may define that scalar after this call or not at all, and its own may take
 * Dates or strings. So the scalar is looked at only when the schema is built.
 */
export function addDateTime(builder: Builder): TimeFields {
  let isForText = true;
  builder.configStore.onPrepare(() => {
    if (builder.configStore.hasConfig('DateTime')) {
      isForText = acceptsText(builder.configStore.getTypeConfig('DateTime', 'Scalar').serialize);
      return;
    }
    builder.scalarType('DateTime', {
      description: 'An instant in UTC, in RFC 3339 form.',
      serialize: (value) => value,
    });
  });
  const toScalar = (instant: string | null): unknown =>
    instant && (isForText ? `${instant.slice(0, 23)}Z` : new Date(instant));

  function timeField(isNullable: boolean): TimeField<string | null> {
    return <Parent>(
      t: Fields<Parent>,
      description: string,
      read: (parent: Parent, context: object) => string | null | Promise<string | null>,
    ) =>
      (t as PothosSchemaTypes.FieldBuilder<Types, Parent, 'Object'>).field({
        type: 'DateTime',
        nullable: isNullable,
        description,
        resolve: (parent, _, context) => {
          const instant = read(parent, context);
          return instant === null || typeof instant === 'string' ? toScalar(instant) : instant.then(toScalar);
        },
      });
  }
  return { time: timeField(false), nullableTime: timeField(true) };
}

/** Options for a field that is never null, whatever the builder's default. */
export function nonNull(description: string): { nullable: false; description: string } {
  return { nullable: false, description };
}

export function nullable(description: string): { nullable: true; description: string } {
  return { nullable: true, description };
}

/** Options for an argument or input field that may be left out, whatever the builder's default. */
export function optional(description: string): { required: false; description: string } {
  return { required: false, description };
}

export function optionalList(description: string): { required: { list: false; items: true }; description: string } {
  return { required: { list: false, items: true }, description };
}
