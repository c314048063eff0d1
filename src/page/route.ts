import { useEffect, useState } from 'preact/hooks';

/** Everything that says what is on screen. It is the query string, so any view can be linked to. */
export type Route = Partial<
  Record<'workspace' | 'tab' | 'search' | 'type' | 'cause' | 'priority' | 'agent' | 'workflow' | 'ids', string>
>;

export function currentRoute(): Route {
  const entries = [...new URLSearchParams(location.search)].map(([key, value]) => [key, value.trim()]);
  return Object.fromEntries(entries.filter(([, value]) => value));
}

export function hrefOf(route: Route, section: string = ''): string {
  const search = new URLSearchParams(Object.entries(route).filter(([, value]) => value)).toString();
  return `${location.pathname}${search && `?${search}`}${section && `#${section}`}`;
}

export function navigate(href: string, how: 'pushState' | 'replaceState' = 'pushState'): void {
  history[how](null, '', href);
  dispatchEvent(new PopStateEvent('popstate'));
}

export function setFilters(changes: Route, how?: 'replaceState'): void {
  navigate(hrefOf({ ...currentRoute(), ...changes }), how);
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = (): void => setRoute(currentRoute());
    addEventListener('popstate', follow);
    return () => removeEventListener('popstate', follow);
  }, []);
  return route;
}
