// Finding the classes: groups of like texts, and search.

import { get, report, store } from "./api.js";
import { button, count, empty, fill, h, loading, note, number, percent } from "./dom.js";
import { results } from "./results.js";

const GROUP_COUNTS = [4, 6, 9, 12, 18, 30];
const TYPICAL_TEXTS = 3;
// Kept while another view is open, so that coming back finds the page as it was.
const kept = { query: "", kind: "words", count: null, grouping: null, group: null };

export function exploreView(root) {
  const found = results();
  let waiting = false;
  kept.count ??= store.state.texts < 500 ? 6 : 9;

  const input = h("input", {
    type: "search",
    value: kept.query,
    maxlength: 1000,
    "aria-label": "Search the texts",
    placeholder: "Search the texts (/)",
    oninput: () => input.value || search(),
  });
  const onsubmit = (event) => {
    event.preventDefault();
    kept.kind = event.submitter.value;
    input.blur(); // So that the classes' keys work
    search();
  };
  const back = () =>
    button(
      "← Groups",
      () => {
        input.value = "";
        search();
      },
      { class: "quiet" },
    );

  function search() {
    Object.assign(kept, { query: input.value.trim(), group: null });
    draw();
  }

  function drawHits() {
    const { kind, query } = kept;
    const summary = ({ total, basis }) =>
      kind === "words"
        ? `${count(total, "text")} with these words.`
        : `The closest in meaning, of the ${count(basis, "text")} that the model has read.`;
    const advice =
      kind === "words"
        ? "No text has all of these words. Try fewer, or search by meaning."
        : "The model has not read any text yet. Try again in a moment.";
    found.search(
      { kind, query },
      (reply) => h("div", { class: "row" }, back(), note(summary(reply))),
      () => empty("Nothing found", advice),
    );
  }

  function drawGroup(group) {
    kept.group = group;
    const about = `The ${number(group.cards.length)} most typical texts. Check them before you label.`;
    const heading = h("div", { class: "row" }, back(), h("h2", {}, title(group)), note(about));
    found.showCards(heading, group.cards);
    found.onState(store.state);
    found.element.querySelector("input, a").focus();
  }

  function drawGroups() {
    const { groups, basis } = kept.grouping;
    const regroup = (event) => {
      kept.count = Number(event.target.value);
      fetchGroups().then(() => root.querySelector("select")?.focus());
    };
    const options = GROUP_COUNTS.map((n) => h("option", { selected: n === kept.count }, `${n}`));
    const whole = basis === store.state.texts;
    const tile = (group) =>
      button(
        [
          h("strong", {}, title(group)),
          h(
            "small",
            {},
            `${whole ? "" : "about "}${count(group.size, "row")} · ${percent(group.share)}`,
          ),
          group.cards
            .slice(0, TYPICAL_TEXTS)
            .map(({ fields }) => h("span", { dir: "auto" }, fields.map((f) => f.text).join(" — "))),
        ],
        () => drawGroup(group),
        { class: "card group" },
      );
    found.show(
      h(
        "div",
        { class: "row" },
        h("h2", {}, "Groups of like texts"),
        note(
          whole ? "Open one to label its texts." : `From ${number(basis)} texts drawn at random.`,
        ),
        !whole && button("Refresh", fetchGroups, { class: "quiet" }),
        h("label", { class: "push check" }, "Groups", h("select", { onchange: regroup }, options)),
      ),
      h("div", { class: "groups" }, groups.map(tile)),
    );
  }

  async function fetchGroups() {
    waiting = false;
    const reply = await get("groups", { count: kept.count }).catch(report);
    waiting = !reply?.groups;
    if (waiting) return;
    // Whoever has begun to select texts is not interrupted.
    const isBusy = !kept.grouping && found.element.querySelector(":checked");
    kept.grouping = reply;
    if (isBusy) fill(found.element.querySelector(".row"), back());
    else if (!kept.query && !kept.group) drawGroups();
  }

  function draw() {
    if (kept.query) return drawHits();
    if (kept.group) return drawGroup(kept.group);
    if (kept.grouping) return drawGroups();
    const meanwhile = "The model is reading the texts to group them. Here are some at random.";
    const heading = () =>
      h(
        "div",
        { class: "row" },
        store.state.failure ? note("Some texts at random.") : loading(meanwhile),
      );
    found.search({ kind: "words" }, heading, () => null).then(fetchGroups);
  }

  const submit = (value, text) => h("button", { value }, text);
  const form = [input, submit("words", "By words"), submit("meaning", "By meaning")];
  fill(root, h("form", { class: "row search", onsubmit }, form), found.element);
  draw();
  return {
    onKey: found.onKey,
    onState(state) {
      found.onState(state);
      if (waiting && state.read) fetchGroups();
    },
  };
}

const title = (group) => group.words.join(", ") || "No telling words";
