import { render, type VNode } from 'preact';
import { keepFocus } from './browser/focus.js';
import { keepPlace } from './browser/place.js';
import { Link } from './components/link.js';
import { viewerStore } from './data/viewer.js';
import { type Route, routeStore } from './route.js';
import { BacklogScreen } from './screens/backlog-screen.js';
import { FinishedScreen } from './screens/finished-screen.js';
import { HealthScreen } from './screens/health-screen.js';
import { JobScreen } from './screens/job-screen.js';
import { OverviewScreen } from './screens/overview-screen.js';
import { SchedulesScreen } from './screens/schedules-screen.js';
import { WorkspacesScreen } from './screens/workspaces-screen.js';
import { useStore } from './store.js';
import './styles/base.css';
import './styles/tables.css';
import './styles/screens.css';

interface Tab {
  tab: string | undefined;
  label: string;
  Screen: (props: { route: Route }) => VNode;
  isForStaff?: boolean;
}

const TABS: [Tab, ...Tab[]] = [
  { tab: undefined, label: 'Work queue', Screen: OverviewScreen },
  { tab: 'backlog', label: 'Backlog', Screen: BacklogScreen },
  { tab: 'health', label: 'Health', Screen: HealthScreen },
  { tab: 'finished', label: 'Finished', Screen: FinishedScreen },
  { tab: 'schedules', label: 'Schedules', Screen: SchedulesScreen },
  { tab: 'workspaces', label: 'Workspaces', Screen: WorkspacesScreen, isForStaff: true },
];

function App(): VNode {
  const route = useStore(routeStore);
  const { ownWorkspace, mayReadAll } = useStore(viewerStore);
  const current = route.job ? undefined : (TABS.find(({ tab }) => tab === route.tab?.toLowerCase()) ?? TABS[0]);
  const Screen = current?.Screen ?? JobScreen;
  // A screen never shows one workspace or job while it reads another. Naming one's own workspace changes nothing.
  const subject = JSON.stringify([route.workspace === ownWorkspace ? undefined : route.workspace, route.job]);
  return (
    <>
      <header>
        <nav aria-label="Screens">
          {TABS.filter(({ isForStaff }) => mayReadAll || !isForStaff).map((each) => (
            <Link key={each.label} to={{ tab: each.tab }} isCurrent={each === current}>
              {each.label}
            </Link>
          ))}
        </nav>
      </header>
      <Screen key={subject} route={route} />
    </>
  );
}

const root = document.getElementById('app') as HTMLElement;
root.replaceChildren();
keepPlace(root);
keepFocus(root);
render(<App />, root);
