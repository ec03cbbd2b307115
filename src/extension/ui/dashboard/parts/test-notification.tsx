import { ActionButton } from "../../shared/actions";
import { send } from "../../shared/send";

const SENT = "Sent. If nothing appeared, allow this browser’s notifications in your system’s settings.";

export const TestNotification = () => (
  <div class="row">
    <ActionButton action={() => send({ type: "test-notification" }).then(() => SENT)}>
      Send a test notification
    </ActionButton>
  </div>
);
