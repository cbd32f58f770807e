// The third step's panel: the two sliders, and the verdicts on an object and on the image.

import { accept, mayFinish, merge, remove, setting, stackedWith, swap, toggleFinished } from "./actions.js";
import { classMenu } from "./classes.js";
import { $, counted, figure, html } from "./dom.js";
import { openUnfinished } from "./images.js";
import { chosen, colourOf, linked, reviewing, shown, state, suggesting, update, watch } from "./state.js";

watch(["status", "image", "minScore", "peel"], () => {
  const { model, loading, lowestScore } = state.status;
  $("#untaught").hidden = Boolean(model || loading);
  $("#sliders").hidden = !model;
  Object.assign($("#score"), { min: lowestScore, value: state.minScore });
  $("#score + output").textContent = `≥ ${state.minScore.toFixed(2)}`;

  const deepest = Math.max(0, ...shown().map(({ layer }) => layer));
  if (state.peel > deepest) return update({ peel: deepest });
  Object.assign($("#peel"), { max: deepest, value: state.peel, disabled: !deepest });
  $("#peel + output").textContent = deepest ? `${state.peel} of ${deepest}` : "1 layer";
  $("#peel").title = model?.seeThrough ? "See-through objects have no order" : "Lift off the layers, from the front";
});

$("#score").oninput = ({ target }) => {
  update({ minScore: target.valueAsNumber });
  update({ selected: state.selected.filter((key) => shown().some((object) => object.key === key)) });
};
$("#score").onchange = async ({ target }) => {
  if (!(await setting("The score", "score", { score: target.valueAsNumber })))
    update({ minScore: state.status.minScore });
};
$("#peel").oninput = ({ target }) => update({ peel: target.valueAsNumber });

function areaLine({ whole_area, whole_area_low, whole_area_high, unit }) {
  const range = whole_area_high > whole_area_low ? ` (${figure(whole_area_low)}–${figure(whole_area_high)})` : "";
  return `${figure(whole_area)}${range} ${unit}²`;
}

function verdicts(object) {
  const swaps = stackedWith(object).map((other) => {
    const [arrow, words] = object.hiders.includes(other.key) ? ["↑", "Put in front of"] : ["↓", "Put behind"];
    const title = `${words} ${other.number}`;
    const button = html(
      "button",
      { title, "aria-label": title, onclick: () => swap(other) },
      `${arrow} ${other.number}`,
    );
    return linked(button, [other.key]);
  });
  const name = state.classes.length > 1 ? classMenu([object.key], object.label) : html("span", {}, object.label);
  const swatch = html("i", { class: "swatch", "--colour": colourOf(object) });
  return [
    html("h3", {}, swatch, html("b", {}, String(object.number ?? "?")), name, html("small", {}, areaLine(object.row))),
    html(
      "div",
      { class: "verdicts" },
      html("button", { title: "Keep it, and teach from it (A)", disabled: object.own, onclick: accept }, "Accept"),
      html("button", { title: "Mend it with the brush (B)", onclick: () => update({ tool: "brush" }) }, "Repair"),
      html("button", { title: "Draw a line across it (K)", onclick: () => update({ tool: "split" }) }, "Split"),
      html("button", { title: "Remove it (Delete)", onclick: () => remove() }, "Delete"),
    ),
    html("div", { class: "swaps" }, html("small", {}, swaps.length ? "Swap depth with" : ""), swaps),
  ];
}

const verdictsOnSeveral = () => [
  html(
    "h3",
    {},
    html("b", {}, counted(state.selected.length, "object")),
    state.classes.length > 1 && classMenu(state.selected),
  ),
  html(
    "div",
    { class: "verdicts" },
    html("button", { title: "Keep them (A)", disabled: !suggesting(), onclick: accept }, "Accept"),
    html("button", { title: "Make one object of them (M)", onclick: merge }, "Merge"),
    html("button", { title: "Remove them (Delete)", onclick: () => remove() }, "Delete"),
  ),
];

watch(["image", "selected", "minScore", "classes", "step"], () => {
  const words = "Select an object, or drag over several, to accept or correct them. Start with those marked “?” (N).";
  const object = chosen();
  const parts =
    state.selected.length > 1 ? verdictsOnSeveral() : object ? verdicts(object) : [html("p", { class: "note" }, words)];
  $("#chosen").replaceChildren(...parts);
  $(`[data-panel="${reviewing() ? "review" : "outline"}"] .verdict-place`).append($("#chosen"));
  $("#chosen").hidden = !reviewing() && !state.image?.model && state.selected.length < 2;
});

watch(["image", "minScore", "stale", "status"], () => {
  const open = shown().filter(({ own }) => !own).length;
  const words = open ? `Accept ${counted(open, "result")} and finish` : "Finish this image";
  Object.assign($("#finish"), {
    disabled: !mayFinish(),
    textContent: state.image?.finished ? "✓ Finished. Reopen" : words,
  });
  $("#finish").classList.toggle("primary", !state.image?.finished);
});

export async function finishAndGoOn() {
  const key = state.current;
  if ((await toggleFinished()) && state.step === "review" && key === state.current) await openUnfinished();
}

$("#finish").onclick = finishAndGoOn;
