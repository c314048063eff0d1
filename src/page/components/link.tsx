import type { ComponentChildren, VNode } from 'preact';
import { absolute, addressOf, navigate, type Route } from '../route.js';

interface LinkProps {
  to: Route;
  section?: string;
  isCurrent?: boolean;
  /** For a link that changes the screen that it is on. */
  staysInPlace?: boolean;
  class?: string;
  children: ComponentChildren;
}

/** A link to a screen, in the present workspace unless it names one. */
export function Link({ to, section, isCurrent, staysInPlace, class: className, children }: LinkProps): VNode {
  const address = addressOf(to, section);
  function follow(event: MouseEvent): void {
    // The browser itself opens new tabs and windows.
    if (event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    navigate(address);
    if (!staysInPlace) scrollTo(0, 0);
  }
  return (
    <a href={absolute(address)} class={className} aria-current={isCurrent ? 'page' : undefined} onClick={follow}>
      {children}
    </a>
  );
}
