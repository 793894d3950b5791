// The server's state, as the last reply gave it.

import { button, byId, h, redraw, sentence } from "./dom.js";

export const store = { state: null };
const listeners = [];
let refusal = "";
let offline = false;
let sent = 0;
let applied = 0;

export const onState = (listener) => listeners.push(listener);

export function get(route, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return request(`${route}?${new URLSearchParams(given)}`);
}

export async function post(route, body = {}) {
  const headers = { "Content-Type": "application/json" };
  const reply = await request(route, { method: "POST", headers, body: JSON.stringify(body) });
  if (reply.state) tell("");
  return reply;
}

async function request(path, options) {
  let turn = ++sent;
  const response = await fetch(`api/${path}`, options).catch(() => null);
  offline = !response;
  const reply = await response?.json().catch(() => null);
  // A poll that was sent while a change was on its way may be older than that change's reply.
  if (options) turn = ++sent;
  if (reply?.state && turn > applied) {
    applied = turn;
    store.state = reply.state;
    for (const listener of listeners) listener(reply.state);
  }
  showAlerts();
  if (response?.ok && reply) return reply;
  const detail = typeof reply?.detail === "string" ? reply.detail : "the request failed";
  const error = new Error(offline ? "the command did not answer, so this was not done" : detail);
  throw Object.assign(error, { status: response?.status });
}

/** Shows a refusal until the next change succeeds. */
export function tell(message) {
  refusal = message;
  showAlerts();
}

export const report = (error) => tell(sentence(error.message));

function showAlerts() {
  const { failure, foreign } = store.state ?? {};
  const alert = (kind, ...content) => h("p", { class: `alert ${kind}` }, content);
  redraw(byId("alerts"), [offline, refusal, failure, foreign], () => [
    offline &&
      alert(
        "error",
        "The command has stopped. Your labels are safe: run it again, and this page goes on.",
      ),
    refusal &&
      alert(
        "error",
        h("span", {}, refusal),
        button("Dismiss", () => tell("")),
      ),
    failure && alert("error", `You can go on labelling, but the model cannot help: ${failure}.`),
    foreign &&
      alert(
        "warning",
        "These texts do not look like English. Run the command again with --model multilingual.",
      ),
  ]);
}
