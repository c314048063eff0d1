import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { type Route, setFilters } from '../route.js';

const DEBOUNCE_MS = 300;

interface FilterProps {
  label: string;
  name: keyof Route;
  value: string | undefined;
}

/** Puts its text in the URL once the typing pauses. */
export function TextFilter({ label, name, value = '' }: FilterProps): VNode {
  const [typed, setTyped] = useState(value);
  const timer = useRef(0);
  // The URL can change by itself, as with the Back button.
  useEffect(() => setTyped((text) => (text.trim() === value ? text : value)), [value]);
  useEffect(() => () => clearTimeout(timer.current), []);

  function type(text: string): void {
    setTyped(text);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => setFilters({ [name]: text.trim() }, 'replaceState'), DEBOUNCE_MS);
  }

  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={typed}
      onInput={(event) => type(event.currentTarget.value)}
    />
  );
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
