// The table and the histogram of sizes. Both are linked to the picture, and so to each other.

import { select } from "./actions.js";
import { $, counted, figure, html } from "./dom.js";
import { colourOf, linked, reviewing, shown, state, watch } from "./state.js";

const BINS = 14;
const COLUMNS = [
  ["#", (o) => o.number, (o) => [html("i", { class: "swatch", "--colour": colourOf(o) }), String(o.number)]],
  ["Score", (o) => o.score, (o) => (o.own ? html("b", { title: "Yours" }, "✓") : o.score.toFixed(2))],
  ["Area", (o) => o.row.whole_area],
  ["Hidden", (o) => o.row.hidden_share, (o) => (o.row.hidden_share ? `${Math.round(100 * o.row.hidden_share)}%` : "–")],
  ["Length", (o) => o.row.length],
  ["Width", (o) => o.row.width],
];
const sorting = { column: 0, sign: 1 };

function drawTable() {
  const heads = COLUMNS.map(([name], column) => {
    const onclick = () => {
      Object.assign(sorting, { column, sign: sorting.column === column ? -sorting.sign : 1 });
      drawTable();
    };
    const direction = sorting.column === column && (sorting.sign > 0 ? "ascending" : "descending");
    return html("th", { "aria-sort": direction }, html("button", { class: "plain", onclick }, name));
  });
  const by = COLUMNS[sorting.column][1];
  const objects = shown().toSorted((a, b) => sorting.sign * (by(a) - by(b)));
  const rows = objects.map((object) => {
    const cells = COLUMNS.map(([, value, cell]) => html("td", {}, cell ? cell(object) : figure(value(object))));
    return linked(html("tr", { onclick: () => select(object.key) }, cells), [object.key]);
  });
  $("#table thead tr").replaceChildren(...heads);
  $("#table tbody").replaceChildren(...rows);
  $("#no-rows").textContent = state.image && !rows.length ? "No objects in this image." : "";
}

function drawHistogram() {
  const objects = shown();
  const areas = objects.map(({ row }) => row.whole_area);
  const [low, high] = areas.length ? [0.9 * Math.min(...areas), 1.1 * Math.max(...areas)] : [0, 0];
  const width = (high - low) / BINS;
  const bins = Array.from({ length: BINS }, () => []);
  objects.forEach(({ key }, index) => bins[Math.floor((areas[index] - low) / width)].push(key));
  const tallest = Math.max(1, ...bins.map((keys) => keys.length));
  const bars = bins.map((keys, index) => {
    const title = `${counted(keys.length, "object")} of ${figure(low + index * width)} to ${figure(low + (index + 1) * width)}`;
    const onclick = () => select(keys[(keys.indexOf(state.selected[0]) + 1) % keys.length]);
    return linked(html("div", { title, onclick, "--height": `${(100 * keys.length) / tallest}%` }), keys);
  });
  const ticks = areas.length ? [low, (low + high) / 2, high].map((value) => html("span", {}, figure(value))) : [];
  $("#histogram").replaceChildren(html("div", { class: "bars" }, bars), html("div", { class: "ticks" }, ticks));
  $("#size-unit").textContent = areas.length
    ? `${counted(areas.length, "object")}, whole area in ${objects[0].row.unit}²`
    : "";
}

watch(["image", "minScore", "step", "classes"], () => {
  if (!reviewing()) return;
  drawTable();
  drawHistogram();
});
