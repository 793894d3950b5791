// The frame around the views: which one is open, the keys, and what is shown beside all of them.

import { get, onState, post, report, store } from "./api.js";
import { interval } from "./charts.js";
import { focusNewClass, showClasses } from "./classes.js";
import { byId, fill, h, loading, note, number, percent, redraw } from "./dom.js";
import { exploreView } from "./explore.js";
import { finishView } from "./finish.js";
import { labelView } from "./label.js";
import { metric, progressView } from "./progress.js";
import { nextQuestion, showQuestions } from "./questions.js";
import { reviewView } from "./review.js";

const VIEWS = {
  explore: exploreView,
  label: labelView,
  review: reviewView,
  progress: progressView,
  finish: finishView,
};
const POLL_MILLISECONDS = 700;
let view = null;
let undoing = false;

function open() {
  const [name, argument] = location.hash.slice(1).split("/");
  if (!Object.hasOwn(VIEWS, name)) {
    history.replaceState(null, "", store.state.classes.length ? "#label" : "#explore");
    return open();
  }
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  // Each view has an element of its own, so a late reply cannot draw over the next view.
  const root = h("div", { class: "view", tabindex: -1 });
  fill(byId("view"), root);
  root.focus();
  view = VIEWS[name](root, argument);
}

async function undo() {
  if (undoing || !store.state.last) return;
  undoing = true;
  try {
    const { key } = await post("undo", { revision: store.state.revision });
    if (key) await view.onUndo?.(key);
  } catch (error) {
    report(error);
  }
  undoing = false;
}

function showFrame(state) {
  const { file, labelled, score, texts, read, last } = state;
  document.title = [state.question, file, "ufo-jax"].filter(Boolean).join(" · ");
  redraw(byId("file"), file, () => file);
  redraw(byId("standing"), [labelled, texts, score], () => [
    h("span", {}, h("strong", {}, number(labelled)), ` of ${number(texts)} labelled`),
    score &&
      h("span", {}, h("strong", {}, percent(score.value)), ` ${metric()} (${interval(score)})`),
  ]);
  redraw(byId("last"), last, () =>
    last ? [h("strong", {}, "Saved"), last] : "Every change is saved at once.",
  );
  byId("undo").disabled = !last;
  const learning = state.learnt !== state.revision;
  const activity = () => {
    if (state.failure) return note("The model is not running.");
    if (state.problem && !learning) return note(`No model yet: ${state.problem}.`);
    return learning ? loading("The model is learning…") : note("The model is up to date.");
  };
  redraw(byId("activity"), [learning, read, state.problem, state.failure], () => [
    activity(),
    read < texts &&
      !state.failure && [
        h("progress", { max: texts, value: read || null, "aria-label": "Texts read" }),
        note(
          read
            ? `It has read ${number(read)} of ${number(texts)} texts.`
            : "Starting to read the texts…",
        ),
      ],
  ]);
  showQuestions(state);
  showClasses(state);
}

function onKey(event) {
  const { target, shiftKey } = event;
  const key = event.key.toLowerCase();
  if (!view || target.closest("dialog") || event.altKey) return false;
  if (target.matches("input:not([type=checkbox]), select")) {
    if (key === "escape") target.blur();
    return false;
  }
  if (event.ctrlKey || event.metaKey) return false;
  if (key === "enter" && target.matches("a, button")) return false;
  const step = shiftKey && Object.keys(VIEWS).find((name) => name[0] === key);
  if (step) location.hash = step;
  else if (shiftKey && key === "q") nextQuestion();
  else if (key === "n") focusNewClass();
  else if (key === "/") document.querySelector("main [type=search]")?.focus();
  else if (key === "u") event.repeat || undo();
  else return view.onKey?.(event);
  return true;
}

onState((state) => {
  showFrame(state);
  if (view) view.onState(state);
  else open();
});
addEventListener("hashchange", () => store.state && open());
addEventListener("keydown", (event) => onKey(event) && event.preventDefault());
byId("undo").addEventListener("click", undo);

async function poll() {
  await get("state").catch(() => null); // The alert says that the command has stopped.
  setTimeout(poll, POLL_MILLISECONDS);
}
poll();
