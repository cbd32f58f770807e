// The third step's panel: the two sliders, and the verdicts on an object and on the image.

import { accept, command, mayFinish, remove, stackedWith, swap, toggleFinished } from "./actions.js";
import { $, counted, figure, html } from "./dom.js";
import { openAt } from "./images.js";
import { classMenu } from "./outline.js";
import { chosen, colourOf, linked, shown, state, update, watch } from "./state.js";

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
  if (!chosen()) update({ selected: null });
};
$("#score").onchange = ({ target }) => command("score", { score: target.valueAsNumber });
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
  const name = state.classes.length > 1 ? classMenu(object) : html("span", {}, object.label);
  const swatch = html("i", { class: "swatch", "--colour": colourOf(object) });
  return [
    html("h3", {}, swatch, html("b", {}, String(object.number)), name, html("small", {}, areaLine(object.row))),
    html(
      "div",
      { class: "verdicts" },
      html("button", { title: "Keep it, and teach from it (A)", disabled: object.own, onclick: accept }, "Accept"),
      html("button", { title: "Mend it with the brush (B)", onclick: () => update({ tool: "brush" }) }, "Repair"),
      html("button", { title: "Teach that no object is here (Delete)", onclick: () => remove() }, "Delete"),
    ),
    html("div", { class: "swaps" }, html("small", {}, swaps.length ? "Swap depth with" : ""), swaps),
  ];
}

watch(["image", "selected", "minScore", "classes"], () => {
  const object = chosen();
  const help = html(
    "p",
    { class: "note" },
    "Select an object to accept, repair, delete or reorder it. Outline a missed one with the Click tool.",
  );
  $("#chosen").replaceChildren(...(object ? verdicts(object) : [help]));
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

/** Finished images go to the end of the list, so its first is always the next to look at. */
export async function finishAndGoOn() {
  const key = state.current;
  await toggleFinished();
  if (state.step === "review" && state.status.model && key === state.current && state.image?.finished) openAt(0);
}

$("#finish").onclick = finishAndGoOn;
