// With several questions, each has this page at an address of its own.

import { store } from "./api.js";
import { byId, h, kbd, number, redraw } from "./dom.js";

/** The same step stays open. */
function open({ key }) {
  location.href = `../${key}/${location.hash.split("/")[0]}`;
}

export function nextQuestion() {
  const { question, questions } = store.state;
  const place = questions.findIndex(({ name }) => name === question);
  if (questions.length > 1) open(questions[(place + 1) % questions.length]);
}

export function showQuestions({ question, questions }) {
  const row = (own) =>
    h(
      "button",
      { type: "button", "aria-current": own.name === question && "true", onclick: () => open(own) },
      h("span", {}, own.name),
      h("small", {}, number(own.labelled)),
    );
  byId("questions").hidden = !question;
  redraw(byId("questions"), questions, () => [
    h("h2", {}, "Questions", questions.length > 1 && h("small", {}, kbd("Shift"), " ", kbd("q"))),
    questions.map(row),
  ]);
}
