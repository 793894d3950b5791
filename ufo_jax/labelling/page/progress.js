// Where the labelling stands.

import { get, report, store } from "./api.js";
import { curveChart, interval, sharesChart } from "./charts.js";
import { chip } from "./classes.js";
import { count, fill, h, loading, note, percent } from "./dom.js";
import { noModel } from "./review.js";

export function metric({ kind, multiLabel } = store.state) {
  return kind === "extraction" ? "F1" : multiLabel ? "exact match" : "accuracy";
}

export function progressView(root) {
  let shown = null;
  const titled = (title, ...content) => [h("h2", {}, title), content];
  const panel = (title, ...content) => h("section", { class: "card" }, titled(title, content));
  const tooFew = () => note("This needs ten texts that were drawn at random. Label a few more.");

  function scorePanel(score) {
    const title = `The model’s ${metric()}`;
    if (!score) return panel(title, tooFew());
    return panel(
      title,
      h(
        "p",
        { class: "figure" },
        percent(score.value),
        h("small", {}, `90% interval ${interval(score)}`),
      ),
      note(`From ${count(score.rows, "random row")}, each answered by a fit that had not seen it.`),
    );
  }

  function confusionPanel(confusions) {
    const row = ([label, other, times]) =>
      h(
        "li",
        {},
        chip(label),
        "taken for",
        chip(other),
        h("span", { class: "push" }, count(times, "time")),
      );
    return panel(
      "Classes that get confused",
      confusions.length
        ? h("ul", { class: "confusions" }, confusions.map(row))
        : note("None so far, among your labelled texts."),
    );
  }

  function sharesPanel(shares) {
    const about =
      "With 90% intervals. The random sample corrects the model’s counts for its errors.";
    const content = shares ? [sharesChart(shares), note(about)] : tooFew();
    return h("section", { class: "card wide" }, titled("Each class’s share of the file", content));
  }

  async function draw() {
    const { revision, learnt, kind } = store.state;
    const turn = `${revision} ${learnt}`;
    if (turn === shown) return;
    shown = turn;
    const { score, confusions, shares } = await get("progress");
    if (turn !== shown) return;
    if (noModel()) return fill(root, noModel());
    const verdict = panel("Will more labels help?", loading("Working it out…"));
    const curve = panel("Learning curve", loading("Fitting to fewer labels…"));
    const panels = [scorePanel(score), verdict, curve, confusionPanel(confusions)];
    fill(root, h("div", { class: "panels" }, panels, kind !== "extraction" && sharesPanel(shares)));
    const { points, advice } = await get("curve");
    if (!advice) return;
    fill(
      verdict,
      titled("Will more labels help?", h("p", { class: "verdict" }, advice[0]), note(advice[1])),
    );
    fill(curve, titled("Learning curve", points.length > 1 ? curveChart(points) : tooFew()));
  }

  const onState = () =>
    draw().catch((error) => {
      if (error.status) report(error);
      else shown = null; // It is tried again when the command is back.
    });
  fill(root, loading("Scoring the model…"));
  onState();
  return { onState };
}
