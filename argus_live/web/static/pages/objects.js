// The Things page: object cards, taught objects first, with furniture in a collapsed section.

import { getJson } from "../api.js";
import { coalesceCalls, createEmptyState, setChildren, h, createHeading, createIcon, reconcileList } from "../dom.js";
import { subscribe } from "../event_stream.js";
import { formatObjectTitle } from "../format.js";
import { createInput } from "../components/forms.js";
import { teachFromPhotos } from "../components/teach.js";
import { createObjectCard, createUnseenCard } from "../components/object_card.js";

const PAGE_SIZE = 60;
const MAX_CARD_COUNT = 960;
const DESCRIPTION_DELAY_MS = 500;
const MAX_PHRASE_CHARS = 100;

export async function createObjectsPage(signal, parameters) {
  const searchInput = createInput("search", {
    type: "search",
    placeholder: "Search things",
    "aria-label": "Search things",
    maxlength: 200,
    value: parameters.get("search"),
  });
  const [cards, unseen, furniture, footer] = [h("ul.things"), h("ul.things"), h("ul.things"), h(".foot")];
  const unseenSection = h("section.stack", h("h2", "Taught, and not seen yet"), unseen);
  const furnitureSection = h("details", h("summary", "Furniture"), furniture);
  const descriptionMatches = h("ul.things");
  let limit = PAGE_SIZE;
  let descriptionTimer;

  /** The fallback when no name matches. It runs a model, so it waits until typing pauses. */
  async function searchByDescription(phrase) {
    const { objects } = await getJson("search", { phrase, look: false });
    if (phrase !== searchInput.value.trim() || !objects.length) return;
    const buildCard = (object) => createObjectCard({ place: `at ${object.zone}`, ...object });
    reconcileList(descriptionMatches, objects, (object) => [object.id, object.state, object.since], buildCard);
    setChildren(footer, h("p.muted", "Nothing has that name, but this fits the description."));
  }

  const load = coalesceCalls(async () => {
    const [records, taughtNames, { names }] = await Promise.all([
      getJson("things", { search: searchInput.value, limit }),
      getJson("names", { search: searchInput.value }),
      getJson("vocabulary"),
    ]);
    const getKey = (object) => [
      object.id,
      formatObjectTitle(object),
      object.state,
      object.since,
      object.place,
      object.can_unmerge,
    ];
    const isCollapsed = (object) => object.furniture && !searchInput.value.trim();
    reconcileList(
      cards,
      records.filter((object) => !isCollapsed(object)),
      getKey,
      (object) => createObjectCard(object),
    );
    reconcileList(furniture, records.filter(isCollapsed), getKey, (object) => createObjectCard(object));
    reconcileList(
      unseen,
      [...new Set(Object.values(taughtNames))].filter((name) => !names.includes(name)),
      String,
      createUnseenCard,
    );
    furnitureSection.hidden = !furniture.children.length;
    unseenSection.hidden = !unseen.children.length;
    const emptyState = searchInput.value.trim()
      ? createEmptyState(
          "things",
          "Nothing of that name",
          "Teach it with a photo, and Argus also searches what it has already seen.",
        )
      : createEmptyState(
          "things",
          "No things yet",
          "Put something down in view of a camera, or teach one with a photo.",
        );
    const moreButton = h("button", { onclick: () => ((limit += PAGE_SIZE), load()) }, "Show more");
    setChildren(
      footer,
      !records.length && unseenSection.hidden && emptyState,
      records.length === limit && limit < MAX_CARD_COUNT && moreButton,
    );
    clearTimeout(descriptionTimer);
    setChildren(descriptionMatches);
    const phrase = searchInput.value.trim();
    if (!records.length && unseenSection.hidden && /\w/.test(phrase) && phrase.length <= MAX_PHRASE_CHARS)
      descriptionTimer = setTimeout(searchByDescription, DESCRIPTION_DELAY_MS, phrase);
  });

  searchInput.addEventListener("input", () => {
    history.replaceState(null, "", `#/things?${new URLSearchParams({ search: searchInput.value })}`);
    load();
  });
  for (const change of ["event", "things", "answer"]) subscribe(change, load, signal);
  await load();
  const teachButton = h("button.primary", { onclick: teachFromPhotos }, createIcon("plus"), "Teach a thing");
  return h(
    ".stack.loose",
    createHeading("Things", searchInput, teachButton),
    cards,
    unseenSection,
    furnitureSection,
    footer,
    descriptionMatches,
  );
}
