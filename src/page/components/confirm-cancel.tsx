import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { count } from '../format.js';

export function ConfirmCancel({ jobs, onAnswer }: { jobs: number; onAnswer: (isConfirmed: boolean) => void }): VNode {
  const dialog = useRef<HTMLDialogElement | null>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog
      ref={dialog}
      class="card"
      aria-labelledby="confirm-title"
      onClose={(event) => onAnswer(event.currentTarget.returnValue === 'yes')}
    >
      <h2 id="confirm-title">Cancel {count(jobs, 'job')}?</h2>
      <p>Cancelled jobs do not run. Any that have started by now are left alone, and you can undo this.</p>
      <div class="tools">
        <button type="button" onClick={() => dialog.current?.close()}>
          Keep them
        </button>
        <button type="button" class="danger" onClick={() => dialog.current?.close('yes')}>
          Cancel {count(jobs, 'job')}
        </button>
      </div>
    </dialog>
  );
}
