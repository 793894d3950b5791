// The classes: their keys and colours, the list beside every view, and the dialog that edits one.

import { post, report, store } from "./api.js";
import { button, byId, count, fill, h, kbd, note, number, redraw, sentence } from "./dom.js";

const KEYS = "1234567890abcdefghijklmopqrtvwxyz"; // N, S and U have other jobs.
const COLOURS = 10;

const placeOf = (id) => store.state.classes.findIndex((own) => own.id === id);
export const nameOf = (id) => store.state.classes[placeOf(id)]?.name ?? "a deleted class";
export const keyOf = (id) => KEYS[placeOf(id)];
export const colourOf = (id) => `colour-${placeOf(id) % COLOURS}`;
export const classByKey = (key) => key.length === 1 && store.state.classes[KEYS.indexOf(key)];
export const chip = (id, kind = "") =>
  h("span", { class: `chip ${kind} ${colourOf(id)}` }, nameOf(id));
export const classFacts = () =>
  store.state.classes.map(({ id, name, description }) => [id, name, description]);

export function classButton(own, onclick, attributes = {}, ...more) {
  return button([kbd(keyOf(own.id)), h("span", {}, own.name), more], onclick, {
    class: `choice ${colourOf(own.id)}`,
    title: own.description || null,
    "data-id": own.id,
    ...attributes,
  });
}

export function showClasses({ classes, kind }) {
  const hint =
    kind === "entailment"
      ? "None yet. The model already knows entailment, neutral and contradiction, or yes and no."
      : "None yet. Name them in plain words, since the model reads the names too.";
  const row = (own) =>
    button(
      [kbd(keyOf(own.id)), h("span", {}, own.name), h("small", {}, number(own.size))],
      () => edit(own),
      { class: colourOf(own.id), "aria-label": `Edit ${own.name}`, title: `Edit ${own.name}` },
    );
  redraw(byId("classes"), classes, () =>
    classes.length ? classes.map((own) => h("li", {}, row(own))) : h("li", {}, note(hint)),
  );
}

export const focusNewClass = () => byId("add-class").elements.name.focus();

byId("add-class").addEventListener("submit", async (event) => {
  event.preventDefault();
  const input = event.target.elements.name;
  const name = input.value;
  input.value = "";
  input.blur(); // So that the new class's key works at once
  await post("class", { name }).catch((error) => {
    input.value ||= name;
    report(error);
  });
});

function edit({ id, name, description, size }) {
  const dialog = byId("edit-class");
  const problem = h("p", { class: "problem", role: "alert" });
  const send = (route, body) =>
    post(route, { id, ...body }).then(
      () => dialog.close(),
      (error) => fill(problem, sentence(error.message)),
    );
  const { kind, classes } = store.state;
  const example = kind === "extraction" ? "a town or city" : "The customer wants money back.";
  const others = classes.filter((own) => own.id !== id);
  const into = h(
    "select",
    { "aria-label": "The class to merge it into" },
    others.map((own) => h("option", { value: own.id }, own.name)),
  );
  const field = (label, attributes) => h("label", {}, label, h("input", attributes));
  const save = (event) => {
    event.preventDefault();
    send("class", Object.fromEntries(new FormData(event.target)));
  };
  fill(
    dialog,
    h("h2", { id: "edit-title" }, "Edit the class"),
    h(
      "form",
      { onsubmit: save },
      field("Name", { name: "name", value: name, maxlength: 80, required: true }),
      field(kind === "entailment" ? "Description, for you" : "Description, which the model reads", {
        name: "description",
        value: description,
        maxlength: 500,
        placeholder: kind === "entailment" ? null : `For example: ${example}`,
      }),
      h(
        "div",
        { class: "row" },
        h("button", { class: "primary" }, "Save"),
        button("Cancel", () => dialog.close()),
      ),
    ),
    problem,
    h(
      "div",
      { class: "row parted" },
      others.length > 0 && [
        button("Merge into", () => send("merge", { into: Number(into.value) })),
        into,
      ],
      button("Delete", () => send("delete"), { class: "danger push" }),
    ),
    note(`Merging moves its ${count(size, "label")}, and deleting drops them. You can undo both.`),
  );
  dialog.showModal();
}
