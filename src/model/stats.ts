/** The outstanding and dead work of one type in one workspace. */
export interface TypeStats {
  workspaceId: string;
  type: string;
  /** Includes work for later and work that awaits a retry. */
  queued: number;
  /** The part of `queued` whose time has come. */
  due: number;
  awaitingRetry: number;
  processing: number;
  dead: number;
  /** Null when nothing is due. */
  oldestWaitingSeconds: number | null;
}
