import { Store } from './store.js';

const FILTERS = ['search', 'as', 'type', 'cause', 'priority', 'agent', 'workflow', 'outcome', 'ids'] as const;

/** Everything that says what is on screen. It is the query string, so any view can be linked to. */
export type Route = Partial<Record<'workspace' | 'tab' | 'job' | 'show' | (typeof FILTERS)[number], string>>;

export const NO_FILTERS: Route = Object.fromEntries(FILTERS.map((name) => [name, '']));

export function hasFilters(route: Route): boolean {
  return FILTERS.some((name) => route[name]);
}

export function currentRoute(): Route {
  const entries = [...new URLSearchParams(location.search)].map(([key, value]) => [key, value.trim()]);
  return Object.fromEntries(entries.filter(([, value]) => value));
}

/** It gets a new value on every step through the history. */
export const routeStore: Store<Route> = new Store(currentRoute());
addEventListener('popstate', () => routeStore.set(currentRoute()));

/** An address relative to the page, in the present workspace unless the route names one. */
export function addressOf(route: Route, section: string = ''): string {
  const entries = Object.entries({ workspace: currentRoute().workspace, ...route });
  const search = new URLSearchParams(entries.filter((entry): entry is [string, string] => Boolean(entry[1])));
  return `?${search}${section && `#${section}`}`;
}

/** Without the `user:password@` that the page may have been opened with: `fetch` refuses it, and a copied link would leak it. */
export function absolute(address: string): string {
  return new URL(address, location.origin + location.pathname).href;
}

export function navigate(address: string, how: 'pushState' | 'replaceState' = 'pushState'): void {
  history[how](null, '', address);
  routeStore.set(currentRoute());
}

export function setFilters(changes: Route, how?: 'replaceState'): void {
  navigate(addressOf({ ...currentRoute(), ...changes }), how);
}

/** A value of the address, which people may have typed, as one of those that it may have. */
export function oneOf<Option extends string>(name: keyof Route, route: Route, options: Option[]): Option | undefined {
  const typed = route[name];
  const option = options.find((each) => each === typed?.toUpperCase());
  if (typed === undefined || option) return option;
  throw new Error(`The address asks for the ${name} "${typed}", which is none of ${options.join(', ').toLowerCase()}.`);
}
