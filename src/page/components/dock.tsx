import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { type ActionRequest, subjectOf } from '../data/action-texts.js';
import { dismiss, perform, type Report, reportStore } from '../data/actions.js';
import { currentRoute } from '../route.js';
import { useStore } from '../store.js';
import { ActionButton } from './action-button.js';
import type { Tone } from './cells.js';

const TONES: Record<Report['state'], Tone> = { pending: 'info', done: 'good', unknown: 'warn', failed: 'bad' };

function ReportLine({ report, isReadOnly }: { report: Report; isReadOnly: boolean }): VNode {
  const { state, text, undo, request } = report;
  const isElsewhere = request.workspaceId !== currentRoute().workspace;
  return (
    <p class={`notice ${TONES[state]}`}>
      <span>
        {isElsewhere && <strong>{request.workspaceId}: </strong>}
        {text}
      </span>
      {undo && !isReadOnly && (
        <ActionButton onClick={() => perform(undo as ActionRequest, { replaces: report })}>
          Undo the cancel of {subjectOf(undo)}
        </ActionButton>
      )}
      {state !== 'pending' && (
        <ActionButton class="link" onClick={() => dismiss(report)}>
          Dismiss
        </ActionButton>
      )}
    </p>
  );
}

/**
 * Stays in view at the bottom, so that ticking the first box does not move the row under the pointer. It also has a place
 * of its own at the end of the screen, so everything can be scrolled clear of it.
 */
export function Dock({ isReadOnly, children }: { isReadOnly: boolean; children: ComponentChildren }): VNode {
  const reports = useStore(reportStore);
  const dock = useRef<HTMLDivElement | null>(null);
  // Whatever gets the focus is scrolled to above the dock.
  useLayoutEffect(() => {
    const element = dock.current as HTMLElement;
    const observer = new ResizeObserver(() => {
      document.documentElement.style.scrollPaddingBottom = `${element.offsetHeight + 24}px`;
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return (
    <div class="dock" ref={dock} tabIndex={-1}>
      <div class="reports" role="status">
        {reports.map((report) => (
          <ReportLine key={report.id} report={report} isReadOnly={isReadOnly} />
        ))}
      </div>
      {children}
    </div>
  );
}
