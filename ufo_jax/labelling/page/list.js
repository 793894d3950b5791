// A list of texts, several of which can be labelled at once.

import { post, report, store } from "./api.js";
import { chip, classButton, classByKey, classFacts, focusNewClass } from "./classes.js";
import { button, fill, h, kbd, note, number, percent, redraw } from "./dom.js";
import { markedText } from "./spans.js";

/** With `checking`, each text offers to keep its label or to take the model's. */
export function textList(cards, { checking = false, onMore = null } = {}) {
  const { kind, multiLabel } = store.state;
  const spans = kind === "extraction";
  const selected = new Set();
  const settled = new Set();
  const chosen = new Set();
  const bar = h("div", { class: "bulk" });
  const rows = cards.map(() => h("li"));
  let revision = cards[0].revision;

  async function label(targets, marks, source) {
    const given = Object.fromEntries(targets.map((card) => [card.key, marks]));
    const seen = Math.min(...targets.map((card) => card.revision));
    try {
      await post("label", { marks: given, source, seen });
      for (const card of targets) settled.add(card.key);
      selected.clear();
      chosen.clear();
    } catch (error) {
      report(error);
    }
    draw();
  }

  function apply(ids) {
    const targets = cards.filter((card) => selected.has(card.key));
    const marks = ids.map((id) => [id, 0, 0]);
    if (targets.length) label(targets, marks, checking ? "checked" : "picked");
  }

  function choose({ id }) {
    if (!multiLabel) return apply([id]);
    if (!chosen.delete(id)) chosen.add(id);
    draw();
  }

  function select(targets, on) {
    for (const { key } of targets) on ? selected.add(key) : selected.delete(key);
    draw();
  }

  function drawBar() {
    const { classes } = store.state;
    redraw(bar, classFacts(), () => [
      h(
        "label",
        { class: "check" },
        h("input", { type: "checkbox", onchange: (event) => select(cards, event.target.checked) }),
        h("span", { class: "selection" }),
      ),
      classes.map((own) => classButton(own, () => choose(own))),
      multiLabel &&
        classes.length > 0 &&
        button(["Save", kbd("Enter")], () => apply([...chosen]), { class: "primary" }),
      button(["New class", kbd("n")], focusNewClass, { class: "quiet" }),
    ]);
    Object.assign(bar.querySelector("input"), {
      checked: selected.size === cards.length,
      indeterminate: selected.size > 0 && selected.size < cards.length,
    });
    fill(
      bar.querySelector(".selection"),
      selected.size ? `Label ${selected.size} as` : "Select all",
    );
    for (const control of bar.querySelectorAll(".choice, .primary")) {
      control.disabled = !selected.size;
      if (multiLabel && control.dataset.id) {
        control.ariaPressed = chosen.has(Number(control.dataset.id));
      }
    }
  }

  function content(card, isDoubted) {
    const chips = (marks, style) =>
      marks.length ? marks.map(([id]) => chip(id, style)) : h("span", { class: "chip" }, "none");
    const guess = (isDoubted || !card.marks) && card.guess;
    const line = (field, marks, name) =>
      h(
        "span",
        { class: "line", dir: "auto" },
        name && h("small", {}, `${name} `),
        spans ? markedText(field.text, marks ?? []) : field.text,
        field.cut && "…",
      );
    const [first] = card.fields;
    if (spans) {
      return [
        card.marks && line(first, card.marks, "You"),
        guess && line(first, guess.marks, "Model"),
        !card.marks && !guess && line(first),
      ];
    }
    return [
      card.fields.map((field) => line(field, null, card.fields.length > 1 && field.name)),
      h(
        "span",
        { class: "tags" },
        card.marks && [isDoubted && "You", chips(card.marks)],
        guess && ["Model", chips(guess.marks, "guessed"), percent(guess.confidence)],
      ),
    ];
  }

  function drawRow(row, card) {
    const isDoubted = checking && !settled.has(card.key) && card.marks && card.guess;
    const settle = (marks) => async () => {
      await label([card], marks, "checked");
      root.querySelector("li button")?.focus({ preventScroll: true });
    };
    const box = { type: "checkbox", onchange: (event) => select([card], event.target.checked) };
    redraw(row, [card.marks, isDoubted, classFacts()], () => [
      h(
        spans ? "div" : "label",
        {},
        !spans && h("input", box),
        h("span", {}, content(card, isDoubted)),
      ),
      isDoubted && [
        button("Keep mine", settle(card.marks)),
        button("Take the model’s", settle(card.guess.marks)),
      ],
      h("a", { href: `#label/${card.key}`, title: card.row && `Row ${number(card.row)}` }, "Open"),
    ]);
    if (!spans) row.querySelector("input").checked = selected.has(card.key);
  }

  function draw() {
    if (!spans) drawBar();
    for (const [n, row] of rows.entries()) drawRow(row, cards[n]);
  }

  const root = h(
    "section",
    { class: "card list" },
    spans ? note("Open a text to mark its spans.") : bar,
    h("ul", {}, rows),
    onMore && button("Show more", onMore, { class: "quiet more" }),
  );
  draw();
  return {
    element: root,
    async onState(state) {
      if (state.revision === revision) return;
      if (state.revision < revision) settled.clear(); // It was an undo.
      revision = state.revision;
      const reply = await post("cards", { keys: cards.map((card) => card.key) }).catch(report);
      if (revision !== state.revision) return;
      const fresh = new Map(reply?.cards.map((card) => [card.key, card]));
      cards = cards.map((card) => ({ ...card, ...fresh.get(card.key), guess: card.guess }));
      draw();
    },
    onKey(event) {
      const own = classByKey(event.key.toLowerCase());
      if (!selected.size || event.repeat) return false;
      if (own) choose(own);
      else if (event.key === "Enter" && multiLabel) apply([...chosen]);
      else return false;
      return true;
    },
  };
}
