/** A pause that is in force. */
export interface Pause {
  /** Null for every type. */
  type: string | null;
  allWorkspaces: boolean;
  reason: string | null;
  since: string;
  until: string | null;
}

/** A limit that lets no further job start just now. */
export type FullLimit =
  { name: 'maxRunning' | 'maxRunningPerWorkspace'; jobs: number } | { name: 'rateLimit'; jobs: number; perMs: number };

/** What keeps one workspace's jobs of one type from starting, whatever workers are free. */
export interface Holds {
  /** Of several pauses, the one that ends last. */
  pause: Pause | null;
  fullLimit: FullLimit | null;
}
