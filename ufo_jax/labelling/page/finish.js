// The full fit, and the downloads.

import { post, report, store } from "./api.js";
import { interval } from "./charts.js";
import { button, count, fill, h, note, number, percent, redraw, sentence } from "./dom.js";
import { metric } from "./progress.js";

export function finishView(root) {
  const [fitting, answering, labels] = [0, 1, 2].map(() => h("section", { class: "card step" }));
  const bar = h("progress", { "aria-label": "Progress" });
  const stage = note();
  let conflict = "";

  const download = (name, text) =>
    h("a", { class: "button", href: `api/${name}`, download: name }, text);
  const stop = button("Stop", () => post("cancel").catch(report));

  async function fit(overwrite) {
    conflict = "";
    await post("finish", { overwrite }).catch((error) => {
      if (error.status === 409) conflict = sentence(error.message);
      else report(error);
    });
    draw(store.state);
  }

  function draw({ finished, job, questions, rows, out, quotedOut }) {
    const labelled = questions.reduce((sum, own) => sum + own.labelled, 0);
    const running = job?.running && job.name;
    const control = (name, idle) => [
      job?.name === name && job.error && h("p", { class: "problem" }, sentence(job.error)),
      running === name
        ? [h("div", { class: "row" }, bar, stop), stage]
        : h("div", { class: "row" }, idle),
    ];
    const facts = [finished, running, job?.error, labelled, conflict];
    redraw(fitting, facts, () => [
      h("h2", {}, "The model"),
      finished
        ? saved(finished, out, quotedOut)
        : note(`The full fit learns from your ${count(labelled, "label")}, and can take minutes.`),
      conflict && h("p", { class: "problem" }, conflict),
      control("fit", [
        conflict
          ? button("Replace that model", () => fit(true), { class: "danger" })
          : !finished?.current &&
            button(finished ? "Fit again" : "Fit and save the model", () => fit(false), {
              class: "primary",
              disabled: Boolean(running) || !labelled,
            }),
      ]),
    ]);
    redraw(answering, facts, () => [
      h("h2", {}, "The answers"),
      note(
        `Your file’s ${count(rows, "row")}, each with the saved model’s answer.`,
        !finished && " Fit the model first.",
      ),
      control(
        "answers",
        finished?.answered
          ? download("answers.csv", "Download the answers")
          : button("Answer every row", () => post("answer").catch(report), {
              disabled: Boolean(running) || !finished,
            }),
      ),
    ]);
    redraw(labels, labelled, () => [
      h("h2", {}, "The labels"),
      note(`Your ${count(labelled, "label")}, as a CSV file that ufo-jax fit reads.`),
      labelled > 0 && h("div", { class: "row" }, download("labels.csv", "Download the labels")),
    ]);
    if (!running) return;
    if (job.total) Object.assign(bar, { max: job.total, value: job.done });
    if (!job.done) bar.removeAttribute("value");
    const done = job.total ? `: ${number(job.done)} of ${number(job.total)}` : "";
    const minutes =
      job.secondsLeft > 60 && `About ${count(Math.round(job.secondsLeft / 60), "minute")} left.`;
    const doing = job.stage + (job.subject && ` for ${job.subject}`) + done;
    fill(stage, job.cancelled ? "Stopping… " : `${sentence(doing)} `, minutes);
  }

  fill(root, fitting, answering, labels);
  draw(store.state);
  return { onState: draw };
}

function saved({ labels, scores, current }, out, quotedOut) {
  return [
    h(
      "p",
      {},
      `It has learnt from ${count(labels, "label")}, and is saved in `,
      h("code", {}, out),
      ".",
    ),
    scores.map((score) =>
      h(
        "p",
        {},
        `Its ${metric(score)}${score.name && ` for ${score.name}`} on the random sample is `,
        h("strong", {}, percent(score.value)),
        ` (90% interval ${interval(score)}).`,
      ),
    ),
    h("pre", {}, `ufo-jax predict ${quotedOut} FILE`),
    !current && h("p", { class: "alert warning" }, "The labels or classes have changed since."),
  ];
}
