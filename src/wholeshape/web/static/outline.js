// The first step's panel: the outlines of this image, and learning from them as they are drawn.

import { remove, select, setting, toggleFinished } from "./actions.js";
import { BIN, classMenu } from "./classes.js";
import { $, counted, figure, html, small } from "./dom.js";
import { colourOf, linked, shown, state, watch } from "./state.js";

export const ENOUGH = 10; // outlines, as `fit` advises

function outlineRow(object) {
  const several = state.classes.length > 1;
  const choose = html(
    "button",
    { class: "plain", onclick: () => select(object.key) },
    html("i", { class: "swatch", "--colour": colourOf(object) }),
    html("span", {}, several ? `${object.number}` : `${object.label} ${object.number}`),
    html("small", {}, `${figure(object.row.whole_area)} ${object.row.unit}²`),
  );
  const bin = small("Delete", BIN, () => remove([object.key]));
  return linked(html("div", { class: "row" }, choose, several && classMenu([object.key], object.label), bin), [
    object.key,
  ]);
}

watch(["image", "classes", "step", "minScore"], () => {
  if (state.step !== "outline") return;
  const rows = shown()
    .filter(({ own }) => own)
    .map(outlineRow);
  const open = shown().length - rows.length;
  $("#finished-words").textContent = open
    ? `Accept ${counted(open, "suggestion")}: that is all here`
    : "Every object here is outlined";
  const none = html(
    "p",
    { class: "note" },
    state.image ? "Nothing yet. Click an object in the picture to outline it." : "",
  );
  $("#outlines").replaceChildren(...(rows.length ? rows : [none]));
  Object.assign($("#finished"), { checked: Boolean(state.image?.finished), disabled: !state.image });
});

export const outlineCount = () => state.classes.reduce((sum, { count }) => sum + count, 0);

watch(["classes"], () => {
  const count = outlineCount();
  $("#enough").textContent =
    count < ENOUGH ? `${count} of the ${ENOUGH} outlines needed` : `${counted(count, "outline")}: enough to teach`;
  Object.assign($("#enough-meter"), { max: ENOUGH, value: count });
  $("#to-teach").classList.toggle("primary", count >= ENOUGH);
});

watch(["status"], () => {
  const { learns, firstDraft, model } = state.status;
  $("#learn").checked = learns;
  $("#learn-note").textContent = model
    ? "Each pause in your corrections improves the suggestions."
    : `Suggestions appear after ${firstDraft} outlines.`;
});

$("#learn").onchange = ({ target }) => setting("Learning as you go", "learn", { learn: target.checked });

$("#finished").onclick = (event) => {
  event.preventDefault(); // the tick follows what is stored
  setTimeout(toggleFinished);
};
