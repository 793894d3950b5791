// The labels that the model doubts, and any class's texts.

import { store } from "./api.js";
import { classFacts } from "./classes.js";
import { button, count, empty, fill, h, note, redraw } from "./dom.js";
import { results } from "./results.js";

const LISTS = {
  doubted: {
    title: "Doubtful labels",
    summary: ({ total }) =>
      `The model would answer ${count(total, "text")} otherwise. Texts that were drawn at random ` +
      "are left out, so that it cannot sway its own test.",
    nothing: ["No doubts", "The model finds no label that looks like a slip."],
  },
  answers: {
    title: "The model’s answers",
    summary: ({ total, basis }) =>
      `${count(total, "text")}, surest first, of ${count(basis, "unlabelled text")} that it has scored.`,
    nothing: ["No answers", "The model gives this answer to none of the texts that it has scored."],
  },
  labelled: {
    title: "Your labels",
    summary: ({ total }) => `${count(total, "text")}, newest first.`,
    nothing: ["No labels", "The texts that you label are listed here."],
  },
  skipped: {
    title: "Skipped",
    summary: ({ total }) => `${count(total, "text")}, newest first.`,
    nothing: ["Nothing skipped", "The texts that you skip are listed here."],
  },
};
const kept = { kind: "doubted", id: null };

export function reviewView(root) {
  const found = results();
  const choose = (change) => {
    Object.assign(kept, change);
    draw();
  };
  const tabs = Object.entries(LISTS).map(([kind, { title }]) =>
    button(title, () => choose({ kind }), { value: kind }),
  );
  const picker = h("select", {
    "aria-label": "Class",
    class: "push",
    onchange: () => choose({ id: Number(picker.value) || null }),
  });

  function drawPicker() {
    const { classes } = store.state;
    if (!classes.some((own) => own.id === kept.id)) kept.id = null;
    redraw(picker, classFacts(), () => [
      h("option", { value: "" }, "Every class"),
      classes.map(({ id, name }) => h("option", { value: id, selected: id === kept.id }, name)),
    ]);
  }

  function draw() {
    const { kind } = kept;
    const { summary, nothing } = LISTS[kind];
    drawPicker();
    for (const tab of tabs) tab.ariaPressed = tab.value === kind;
    picker.hidden = kind === "doubted" || kind === "skipped";
    const needsModel = kind === "doubted" || kind === "answers";
    found.search(
      { kind, class_id: kept.id },
      (reply) => note(summary(reply)),
      () => (needsModel && noModel()) || empty(...nothing),
    );
  }

  fill(root, h("div", { class: "row" }, h("div", { class: "tabs" }, tabs), picker), found.element);
  draw();
  return {
    onKey: found.onKey,
    onState(state) {
      drawPicker();
      found.onState(state);
    },
  };
}

export function noModel() {
  const { problem, failure, hasModel } = store.state;
  if (hasModel) return null;
  const link = h("a", { href: "#label" }, "Label some texts");
  const cause = problem ? `So far ${problem}. ` : failure ? "" : "It is on its way. ";
  return empty("There is no model yet", cause, link, ".");
}
