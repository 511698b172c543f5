// Where alerts are sent, and when.

import { h } from "../dom.js";
import { createFieldBuilders, createSection, createSettingsForm } from "./form.js";

export function createAlertsSection(settings) {
  const { createTextField, createNumberField, createToggleField, createSecretField } = createFieldBuilders(settings);
  const urlHint =
    "An Apprise URL for ntfy, Telegram, Pushover, Signal or email, such as ntfys://ntfy.sh/a-long-secret-topic";
  return createSection(
    "Phone alerts",
    "Alerts are kept under the bell. They leave this machine only if you name a destination.",
    createSettingsForm(
      settings,
      "alerts",
      createSecretField("alerts.url", "Notification URL", urlHint),
      createToggleField("alerts.pictures", "Attach the picture"),
      h(
        ".columns",
        createTextField("alerts.quiet_hours", "Quiet hours", "A watch that names its own times still gets through.", {
          placeholder: "22:00-07:00",
        }),
        createNumberField(
          "alerts.offline_after_s",
          "Seconds before an offline alert",
          "For a covered camera too. 0 turns it off.",
        ),
      ),
    ),
  );
}
