// The part of a view that shows whichever list was asked for last.

import { get } from "./api.js";
import { empty, fill, h, loading, sentence } from "./dom.js";
import { textList } from "./list.js";

const PAGE = 30;
const MOST_LISTED = 990;

export function results() {
  const element = h("div", { class: "results" });
  let list = null;
  let latest = 0;

  function show(...content) {
    latest++;
    list = null;
    fill(element, content);
  }

  function showCards(heading, cards, options) {
    show();
    list = textList(cards, options);
    fill(element, heading, list.element);
  }

  /** `heading` is given the reply. `nothing` is shown in place of an empty list. */
  async function search(query, heading, nothing, limit = PAGE) {
    if (limit === PAGE) show(loading("Looking…"));
    const turn = latest;
    const reply = await get("texts", { ...query, limit }).catch((error) => ({ error }));
    if (turn !== latest) return;
    if (reply.error) return show(empty("That did not work", sentence(reply.error.message)));
    if (!reply.cards.length) return show(nothing());
    const hasMore = limit < Math.min(reply.total, MOST_LISTED);
    const onMore = hasMore && (() => search(query, heading, nothing, limit + PAGE));
    showCards(heading(reply), reply.cards, { onMore, checking: query.kind === "doubted" });
  }

  return {
    element,
    show,
    showCards,
    search,
    onState: (state) => list?.onState(state),
    onKey: (event) => list?.onKey(event),
  };
}
