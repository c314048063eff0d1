export type ActionName = 'promote' | 'demote' | 'cancel' | 'resume' | 'pause' | 'unpause' | 'abort';

/** What the host has given to `createWorkQueuePage`. */
interface Config {
  graphqlUrl: string;
  actionsUrl?: string;
  actions?: ActionName[];
  headers?: Record<string, string>;
}

export const config: Config = JSON.parse(document.getElementById('config')?.textContent ?? '');

/** Whether the host has said that its route takes any of these actions. */
export function offers(...names: ActionName[]): boolean {
  return names.some((name) => config.actions?.includes(name));
}
