import { chip, colourOf } from "./classes.js";
import { h, number, percent, svg } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [440, 220, 42, 20, 12, 40];

export const interval = ({ low, high }) => `${percent(low)} to ${percent(high)}`;

export function curveChart(points) {
  const most = points.at(-1).labels;
  const floor = Math.min(0.8, Math.floor(5 * Math.min(...points.map((point) => point.low))) / 5);
  const x = (labels) => LEFT + ((WIDTH - LEFT - RIGHT) * labels) / most;
  const y = (value) => TOP + ((HEIGHT - TOP - BOTTOM) * (1 - value)) / (1 - floor);
  const path = (some, field) => some.map((p) => `${x(p.labels)},${y(p[field])}`).join(" ");
  const text = (left, top, anchor, content) =>
    svg("text", { x: left, y: top, "text-anchor": anchor }, content);
  const spoken = points.map((point) => `${percent(point.value)} with ${point.labels} labels`);
  return svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": spoken.join(", ") },
    [0, 0.2, 0.4, 0.6, 0.8, 1]
      .filter((value) => value >= floor - 0.01)
      .map((value) => [
        svg("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(value), y2: y(value) }),
        text(LEFT - 6, y(value) + 4, "end", percent(value)),
      ]),
    svg("polygon", { points: `${path(points, "high")} ${path(points.toReversed(), "low")}` }),
    svg("polyline", { points: path(points, "value") }),
    points.map((point, n) => [
      svg("circle", { cx: x(point.labels), cy: y(point.value), r: 4 }, svg("title", {}, spoken[n])),
      text(x(point.labels), HEIGHT - BOTTOM + 17, "middle", number(point.labels)),
    ]),
    text((LEFT + WIDTH - RIGHT) / 2, HEIGHT - 4, "middle", "labels learnt from"),
  );
}

/** Each row is a class's id, its share, and the ends of that share's interval. */
export function sharesChart(rows) {
  const most = Math.max(...rows.map((row) => row[3]));
  const width = (share) => `${(100 * share) / most}%`;
  const row = ([id, share, low, high]) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, chip(id)),
      h(
        "td",
        { class: `plot ${colourOf(id)}` },
        h("span", { class: "bar", style: { width: width(share) } }),
        h("span", { class: "whisker", style: { left: width(low), width: width(high - low) } }),
      ),
      h("td", {}, h("strong", {}, percent(share))),
      h("td", { class: "note" }, interval({ low, high })),
    );
  return h("table", { class: "shares" }, rows.toSorted((a, b) => b[1] - a[1]).map(row));
}
