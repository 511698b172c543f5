// Settings, one card for each subject. Every change applies at once and is saved to the settings file.

import { getJson } from "../api.js";
import { coalesceCalls, runPeriodically, h, createHeading } from "../dom.js";
import { isSample, subscribe, publish } from "../event_stream.js";
import { refreshControls } from "../settings/form.js";
import { createAlertsSection } from "../settings/alerts.js";
import { createCamerasSection } from "../settings/cameras.js";
import { createErasureSection, createPrivacySection, createStorageSection } from "../settings/storage.js";
import { createLlmSection, createToolsSection, createVoiceSection } from "../settings/providers.js";

const OVERVIEW_INTERVAL_S = 3;

export async function createSettingsPage(signal) {
  const [settings, overview] = await Promise.all([getJson("settings"), getJson("settings/overview")]);
  const refreshOverview = coalesceCalls(async () => publish("overview", await getJson("settings/overview")));
  const refreshSettings = coalesceCalls(() => refreshControls(settings));
  subscribe("settings", refreshSettings, signal);
  for (const change of ["settings", "erased"]) subscribe(change, refreshOverview, signal);
  runPeriodically(OVERVIEW_INTERVAL_S, signal, refreshOverview);
  const destination = isSample ? "last until the sample stops" : ["are saved to ", h("code", overview.settings_file)];
  return h(
    ".stack.settings",
    createHeading("Settings"),
    createCamerasSection(signal),
    createStorageSection(settings, overview, signal),
    createPrivacySection(overview, signal),
    createAlertsSection(settings),
    createLlmSection(settings),
    createVoiceSection(settings),
    createToolsSection(settings, overview),
    createErasureSection(signal),
    h("p.muted.wrap-text", "Changes apply at once, and ", destination, "."),
  );
}
