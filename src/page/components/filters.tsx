import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { type Route, routeStore, setFilters } from '../route.js';

const DEBOUNCE_MS = 300;
/** Changes that follow each other this closely are one step in the history. */
const ONE_EDIT_MS = 2000;

interface FilterProps {
  label: string;
  name: keyof Route;
  value: string | undefined;
}

interface TextProps extends FilterProps {
  /** What goes into the address for this text. It throws if the text cannot be used. */
  clean?: (typed: string) => string;
  maxLength?: number;
}

/** Puts its text in the address once the typing pauses. */
export function TextFilter({ label, name, value = '', clean = (typed) => typed.trim(), maxLength }: TextProps): VNode {
  const [typed, setTyped] = useState(value);
  const [error, setError] = useState<string>();
  const timer = useRef(0);
  const last = useRef({ value, at: -Infinity, route: routeStore.value });
  // The address can change by itself, as with the Back button.
  useEffect(() => {
    if (value === last.current.value) return;
    last.current.value = value;
    clearTimeout(timer.current);
    setTyped(value);
    setError(undefined);
  }, [value]);
  useEffect(() => () => clearTimeout(timer.current), []);

  function apply(text: string): void {
    try {
      const next = clean(text);
      setError(undefined);
      if (next === last.current.value) return;
      const isSameEdit = last.current.route === routeStore.value && performance.now() - last.current.at < ONE_EDIT_MS;
      setFilters({ [name]: next, ...(name === 'search' && { as: '' }) }, isSameEdit ? 'replaceState' : undefined);
      last.current = { value: next, at: performance.now(), route: routeStore.value };
    } catch (refusal) {
      setError((refusal as Error).message);
    }
  }

  function type(text: string): void {
    setTyped(text);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => apply(text), DEBOUNCE_MS);
  }

  return (
    <>
      <input
        type="search"
        aria-label={label}
        aria-invalid={error !== undefined}
        placeholder={name === 'search' ? 'Search' : label}
        maxLength={maxLength}
        value={typed}
        onInput={(event) => type(event.currentTarget.value)}
      />
      {error && (
        <span class="filter-error alarming" role="alert">
          {error}
        </span>
      )}
    </>
  );
}

const SEARCH_LENGTH = 500;
const NAME_LENGTH = 255;

export function SearchFilter({ label, route }: { label: string; route: Route }): VNode {
  return <TextFilter label={label} name="search" value={route.search} maxLength={SEARCH_LENGTH} />;
}

export function WorkflowFilter({ route }: { route: Route }): VNode {
  return <TextFilter label="Workflow" name="workflow" value={route.workflow} maxLength={NAME_LENGTH} />;
}

interface ChoiceProps extends FilterProps {
  any: string;
  options: string[];
  show?: (option: string) => string;
}

export function ChoiceFilter({ label, name, value = '', any, options, show = String }: ChoiceProps): VNode {
  return (
    <select aria-label={label} value={value} onChange={(event) => setFilters({ [name]: event.currentTarget.value })}>
      <option value="">{any}</option>
      {[...new Set([...options, value])].filter(Boolean).map((option) => (
        <option key={option} value={option}>
          {show(option)}
        </option>
      ))}
    </select>
  );
}
