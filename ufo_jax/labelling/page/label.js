// One text at a time. The next appears only once the server has this one's label on disk.

import { get, post, report, store, tell } from "./api.js";
import { chip, classButton, classByKey, classFacts, focusNewClass, nameOf } from "./classes.js";
import { button, count, empty, fill, h, kbd, loading, note, number, percent } from "./dom.js";
import { spanEditor } from "./spans.js";

const FILTER_FROM_CLASSES = 13;
const RECENT = 4;
let onlyRandom = false;

export function labelView(root, wanted) {
  const spans = store.state.kind === "extraction";
  const several = spans || store.state.multiLabel;
  let card = null;
  let marks = [];
  let editor = null;
  let busy = false;
  let recent = [];
  let classes = JSON.stringify(classFacts());

  function show(reply) {
    card = reply.card;
    marks = card?.marks ?? card?.guess?.marks ?? [];
    editor = null;
    recent = recent.filter(({ key }) => key !== card?.key);
    draw();
    scrollTo(0, 0);
  }

  const load = (key) => get("next", { key, only_random: onlyRandom }).then(show, report);

  async function send(given) {
    if (busy || !card) return;
    busy = true;
    const { key, source, revision: seen } = card;
    try {
      const body = { marks: { [key]: given }, source, seen, only_random: onlyRandom };
      const reply = await post("label", body);
      recent = [{ ...card, marks: given }, ...recent.slice(0, RECENT - 1)];
      show(reply);
      if (key === wanted && root.isConnected) history.back(); // To the list that it was opened from
    } catch (error) {
      report(error);
      if (error.status === 409) await load();
    }
    busy = false;
  }

  function choose({ id }) {
    if (editor) {
      tell(editor.mark(id) ? "" : "Select some words first, with the mouse or the arrow keys.");
    } else if (several) {
      const others = marks.filter((mark) => mark[0] !== id);
      marks = others.length < marks.length ? others : [...marks, [id, 0, 0]];
      root.querySelector(`[data-id="${id}"]`).ariaPressed = others !== marks;
    } else send([[id, 0, 0]]);
  }

  function confirm() {
    if (!store.state.classes.length) focusNewClass();
    else if (several || marks.length) send(editor ? editor.marks() : marks);
  }

  const skip = () => (card.marks ? load() : send(null));
  const focusCard = () => root.querySelector(".card")?.focus({ preventScroll: true });

  function choices() {
    const has = (list, id) => list?.some((mark) => mark[0] === id);
    const buttons = store.state.classes.map((own) => {
      const pick = (event) => {
        choose(own);
        if (event.detail) focusCard(); // After a click, Enter must save and not click again.
      };
      if (spans) return classButton(own, pick);
      const suggested = has(card.guess?.marks, own.id) && "suggested";
      const tag = has(card.marks, own.id) ? "your label" : suggested;
      const pressed = String(has(marks, own.id));
      const state = several ? { "aria-pressed": pressed } : { "data-default": pressed };
      return classButton(own, pick, state, tag && h("small", {}, tag));
    });
    const filter = h("input", {
      type: "search",
      "aria-label": "Find a class",
      placeholder: "Find a class (/), then press Enter",
      oninput: () => {
        const sought = filter.value.toLowerCase();
        for (const [n, own] of store.state.classes.entries()) {
          buttons[n].hidden = !own.name.toLowerCase().includes(sought);
        }
      },
      onkeydown: (event) => {
        if (event.key !== "Enter") return;
        buttons.find((choice) => !choice.hidden)?.click();
        focusCard();
      },
    });
    return [
      buttons.length >= FILTER_FROM_CLASSES && filter,
      h("div", { class: "choices" }, buttons),
    ];
  }

  function actions() {
    const ready = store.state.classes.length > 0;
    const verb = several ? "Save" : `${card.marks ? "Keep" : "Accept"} ${nameOf(marks[0]?.[0])}`;
    const toggle = (event) => {
      onlyRandom = event.target.checked;
      load();
    };
    return h(
      "div",
      { class: "row" },
      button(["Skip", kbd("s")], skip),
      button([ready ? "New class" : "Add the first class", kbd("n")], focusNewClass, {
        class: !ready && "primary",
      }),
      ready &&
        (several || marks.length > 0) &&
        button([h("span", {}, verb), kbd("Enter")], confirm, { class: "primary" }),
      h(
        "label",
        { class: "push check", title: "They narrow the intervals of the score and the shares." },
        h("input", { type: "checkbox", checked: onlyRandom, onchange: toggle }),
        "Only random texts",
      ),
    );
  }

  function draw() {
    if (!card) {
      const finish = h("a", { href: "#finish" }, "finish");
      const title = "Every text is labelled or skipped";
      fill(
        root,
        empty(title, h("a", { href: "#review" }, "Review"), " the labels, or ", finish, "."),
      );
      return;
    }
    const known = new Set(store.state.classes.map((own) => own.id));
    marks = (editor ? editor.marks() : marks).filter((mark) => known.has(mark[0]));
    editor = spans ? spanEditor(card.fields[0].text, card.words, marks) : null;
    const texts = card.fields.map(({ name, text }) => [
      card.fields.length > 1 && h("h3", {}, name),
      h("p", { class: "text", dir: "auto" }, text),
    ]);
    const typing = document.activeElement.matches("aside input");
    fill(
      root,
      h(
        "section",
        { class: "card question", tabindex: -1, "aria-label": "The text to label" },
        h("div", { class: "row" }, reason(card), h("span", { class: "note push" }, place(card))),
        h("div", { class: "texts" }, editor ? editor.element : texts),
      ),
      store.state.question && h("h2", { class: "asking" }, store.state.question),
      choices(),
      actions(),
      spans ? spanHelp() : several && note("Choose every class that applies, or none, and save."),
      recent.length > 0 && recentList(recent),
    );
    if (!typing) focusCard();
  }

  fill(root, loading("Choosing a text…"));
  load(wanted);
  return {
    onUndo: load,
    onState() {
      const now = JSON.stringify(classFacts());
      if (now !== classes && card) {
        recent = [];
        draw();
      }
      classes = now;
    },
    onKey(event) {
      if (!card) return false;
      if (editor?.onKey(event)) return true;
      if (event.repeat) return false;
      const own = classByKey(event.key.toLowerCase());
      if (own) choose(own);
      else if (event.key === "Enter") confirm();
      else if (event.key.toLowerCase() === "s") skip();
      else return false;
      return true;
    },
  };
}

function reason({ source, seeking, guess }) {
  const sure = guess && `It is ${percent(guess.confidence)} sure of its suggestion.`;
  let [badge, why] = ["Your choice", sure];
  if (source === "random") {
    [badge, why] = ["Drawn at random", "It has no suggestion, so that it tests the model fairly."];
  } else if (seeking) [badge, why] = ["Rare class", `The model is looking for ${nameOf(seeking)}.`];
  else if (source === "asked") badge = "The model asks";
  return [h("span", { class: `badge ${source}` }, badge), why && note(why)];
}

function place({ row, copies }) {
  if (!row) return "No longer in the file";
  return `Row ${number(row)}${copies > 1 ? `, and ${count(copies - 1, "more row")}` : ""}`;
}

function recentList(cards) {
  const row = ({ key, fields, marks }) =>
    h(
      "li",
      {},
      h("a", { href: `#label/${key}`, dir: "auto" }, fields.at(-1).text.slice(0, 300)),
      marks?.length
        ? [...new Set(marks.map(([id]) => id))].map((id) => chip(id))
        : h("span", { class: "chip" }, marks ? "none" : "skipped"),
    );
  return h("section", { class: "recent" }, h("h3", {}, "Just now"), h("ul", {}, cards.map(row)));
}

const spanHelp = () =>
  note(
    "Select words by dragging, or with ",
    [kbd("←"), kbd("→"), " and ", kbd("Shift")],
    ", and then press a class’s key. ",
    [kbd("Backspace"), " removes a span."],
  );
