import { addressOf, currentRoute } from '../route.js';
import { Store } from '../store.js';
import type { Head } from './replies.js';

interface Viewer {
  /** Known only after a read that named no workspace. */
  ownWorkspace?: string | undefined;
  mayReadAll: boolean;
}

export const viewerStore: Store<Viewer> = new Store<Viewer>({ mayReadAll: false });

/** Learns from a read who is looking. It also puts the workspace into the address, so that a copied link shows others the same. */
export function noteViewer({ workspaceId, viewerMayReadAll }: Head): void {
  const route = currentRoute();
  const ownWorkspace = route.workspace ? viewerStore.value.ownWorkspace : workspaceId;
  if (!route.workspace)
    history.replaceState(history.state, '', addressOf({ ...route, workspace: workspaceId }, location.hash.slice(1)));
  viewerStore.set({ ownWorkspace, mayReadAll: viewerMayReadAll });
}
