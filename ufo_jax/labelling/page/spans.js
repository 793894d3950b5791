// Texts with spans in them. The server's offsets count code points, as `Array.from` does.

import { colourOf, nameOf } from "./classes.js";
import { fill, h } from "./dom.js";

const WORDS_IN_A_JUMP = 10;

/** `draw(start, end)` gives the nodes of a stretch of the text. */
function withMarks(length, marks, draw) {
  const nodes = [];
  let done = 0;
  for (const [id, start, end] of marks.toSorted((a, b) => a[1] - b[1])) {
    if (start >= length) break;
    const attributes = { class: colourOf(id), "data-name": nameOf(id) };
    nodes.push(draw(done, start), h("mark", attributes, draw(start, end)));
    done = end;
  }
  return [nodes, draw(done, length)];
}

export function markedText(text, marks) {
  const characters = Array.from(text);
  return withMarks(characters.length, marks, (start, end) => characters.slice(start, end).join(""));
}

/** A text whose words are selected by mouse or arrow keys, and then marked. */
export function spanEditor(text, words, initial) {
  const characters = Array.from(text);
  const cut = (start, end) => characters.slice(start, end).join("");
  const nodes = words.map(([start, end], place) =>
    h("span", { class: "word", "data-place": place }, cut(start, end)),
  );
  let marks = initial;
  let anchor = null;
  let head = null;

  const range = () => [Math.min(anchor, head), Math.max(anchor, head)];
  const select = (place, extending) => {
    head = Math.max(0, Math.min(words.length - 1, place));
    if (!extending || anchor === null) anchor = head;
    const [first, last] = range();
    for (const [n, node] of nodes.entries()) {
      node.classList.toggle("selected", first <= n && n <= last);
    }
    nodes[head]?.scrollIntoView({ block: "nearest" });
  };
  const point = (event, extending) => {
    const { place } = event.target.dataset;
    if (place !== undefined && event.buttons === 1) select(Number(place), extending);
  };
  const element = h("p", {
    class: "text marking",
    dir: "auto",
    onmousedown: (event) => point(event, event.shiftKey),
    onmouseover: (event) => point(event, true),
  });
  const draw = () => {
    let next = 0;
    const stretch = (from, to) => {
      const parts = [];
      let done = from;
      for (; next < words.length && words[next][0] < to; next++) {
        parts.push(cut(done, words[next][0]), nodes[next]);
        done = words[next][1];
      }
      return [parts, cut(done, to)];
    };
    fill(element, withMarks(characters.length, marks, stretch));
  };
  /** Without an id it only clears the spans that the selection touches. */
  const mark = (id) => {
    if (head === null || !words.length) return false;
    const [first, last] = range();
    const [start, end] = [words[first][0], words[last][1]];
    marks = marks.filter((other) => other[2] <= start || end <= other[1]);
    if (id) marks.push([id, start, end]);
    draw();
    select(last, false);
    return true;
  };
  const steps = {
    ArrowLeft: -1,
    ArrowRight: 1,
    ArrowUp: -WORDS_IN_A_JUMP,
    ArrowDown: WORDS_IN_A_JUMP,
  };
  const onKey = ({ key, shiftKey }) => {
    if (key in steps) select(head === null ? 0 : head + steps[key], shiftKey);
    else if (key === "Backspace" || key === "Delete") mark(null);
    else return false;
    return true;
  };
  draw();
  return { element, mark, onKey, marks: () => marks };
}
