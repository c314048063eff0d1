import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { ignoreSecondClick } from '../browser/double-click.js';

interface ButtonProps {
  class?: string | undefined;
  label?: string | undefined;
  onClick: () => void;
  children: ComponentChildren;
}

/** A button that changes something, and for which a double click is one click. */
export function ActionButton({ class: className, label, onClick, children }: ButtonProps): VNode {
  function click(event: MouseEvent): void {
    ignoreSecondClick(event);
    onClick();
  }
  return (
    <button type="button" class={className} aria-label={label} onClick={click}>
      {children}
    </button>
  );
}

/** What a person is asked before an action. */
export interface Question {
  title: string;
  body: ComponentChildren;
  yes: string;
  no: string;
  onYes: () => void;
}

function Dialog({ question, onClosed }: { question: Question; onClosed: () => void }): VNode {
  const dialog = useRef<HTMLDialogElement | null>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  function confirm(): void {
    dialog.current?.close();
    question.onYes();
  }
  return (
    <dialog ref={dialog} class="card" aria-labelledby="question" onClose={onClosed}>
      <h2 id="question">{question.title}</h2>
      {question.body}
      <div class="tools">
        <ActionButton onClick={() => dialog.current?.close()}>{question.no}</ActionButton>
        <ActionButton class="danger" onClick={confirm}>
          {question.yes}
        </ActionButton>
      </div>
    </dialog>
  );
}

export type Ask = (question: Question) => void;

/**
 * Gives the dialog, for a screen to render, and the function that opens it. It belongs to the screen and not to a
 * button, so that it stays open when a refresh takes the button away.
 */
export function useQuestion(): [dialog: VNode | undefined, ask: Ask] {
  const [question, ask] = useState<Question>();
  return [question && <Dialog question={question} onClosed={() => ask(undefined)} />, ask];
}
