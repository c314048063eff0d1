import { render, type VNode } from 'preact';
import { Link } from './components/screen.js';
import { type Route, useRoute } from './route.js';
import { BacklogScreen } from './screens/backlog-screen.js';
import { HealthScreen } from './screens/health-screen.js';
import { OverviewScreen } from './screens/overview-screen.js';
import './styles/base.css';
import './styles/tables.css';
import './styles/screens.css';

interface Tab {
  tab: string | undefined;
  label: string;
  Screen: (route: Route) => VNode;
}

const TABS: [Tab, ...Tab[]] = [
  { tab: undefined, label: 'Work queue', Screen: OverviewScreen },
  { tab: 'backlog', label: 'Backlog', Screen: BacklogScreen },
  { tab: 'health', label: 'Health', Screen: HealthScreen },
];

function App(): VNode {
  const route = useRoute();
  const current = TABS.find(({ tab }) => tab === route.tab?.toLowerCase()) ?? TABS[0];
  return (
    <>
      <header>
        <nav aria-label="Screens">
          {TABS.map((each) => (
            <Link key={each.label} tab={each.tab} isCurrent={each === current}>
              {each.label}
            </Link>
          ))}
        </nav>
      </header>
      <current.Screen key={route.workspace} {...route} />
    </>
  );
}

const root = document.getElementById('app') as HTMLElement;
root.replaceChildren();
render(<App />, root);
