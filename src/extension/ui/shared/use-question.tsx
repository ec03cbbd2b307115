import { useRef, useState } from "preact/hooks";
import { Question } from "./controls";

interface Asked {
  words: string;
  confirm: string;
}

/** For an action that must ask first only sometimes. `question` is drawn where the user is to answer. */
export function useQuestion() {
  const [asked, setAsked] = useState<Asked>();
  const settle = useRef<(yes: boolean) => void>(undefined);

  function answer(yes: boolean): void {
    setAsked(undefined);
    settle.current?.(yes);
    settle.current = undefined;
  }

  async function ask(next: Asked): Promise<boolean> {
    const opener = document.activeElement;
    answer(false);
    setAsked(next);
    const yes = await new Promise<boolean>((resolve) => {
      settle.current = resolve;
    });
    if (opener instanceof HTMLElement) opener.focus();
    return yes;
  }

  const question = asked && (
    <Question confirm={asked.confirm} answer={answer}>
      {asked.words}
    </Question>
  );
  return { ask, withdraw: () => answer(false), question };
}
