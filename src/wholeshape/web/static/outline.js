// The first step's panel: the classes, and the outlines of this image.

import { chooseClass, command, edit, remove, select, toggleFinished } from "./actions.js";
import { $, counted, figure, html, icon } from "./dom.js";
import { classColour, colourOf, linked, shown, state, update, watch } from "./state.js";

export const ENOUGH = 10; // outlines, as `fit` advises
const PENCIL = "m4 16 1-4 8-8 3 3-8 8zm8-11 3 3";
const BIN = "M4 6h12M8 6V4h4v2M6 6l1 11h6l1-11";

const small = (title, path, onclick) =>
  html("button", { class: "square", title, "aria-label": title, onclick }, icon(path));

function rename(row, name) {
  const input = html("input", { value: name, maxlength: 100, "aria-label": "Class name" });
  input.onkeydown = ({ key }) => {
    if (key === "Escape") input.value = name;
    if (key === "Enter" || key === "Escape") input.blur();
  };
  input.onblur = async () => {
    const typed = input.value.trim();
    const merges = state.classes.some((other) => other.name === typed);
    if (typed && typed !== name && (!merges || confirm(`Merge “${name}” into “${typed}” in every image?`))) {
      await command("classes", { name: typed, replaces: name });
      chooseIfKnown(typed);
    }
    drawClasses();
  };
  row.replaceChildren(input);
  input.select();
}

const chooseIfKnown = (label) => state.classes.some(({ name }) => name === label) && update({ label });

function drawClasses() {
  if ($("#classes input:focus")) return;
  const rows = state.classes.map(({ name, count }, index) => {
    const choose = html(
      "button",
      { class: "plain", title: index < 9 ? `${name} (${index + 1})` : name, onclick: () => chooseClass(name) },
      html("i", { class: "swatch", "--colour": classColour(name) }),
      html("span", {}, name),
      html("small", {}, String(count)),
    );
    const row = html("div", { class: name === state.label ? "row active" : "row" }, choose);
    row.append(small("Rename", PENCIL, () => rename(row, name)));
    return row;
  });
  $("#classes").replaceChildren(...rows);
}

/** A menu of the classes that changes an object's own. */
export function classMenu({ key, label }) {
  const options = state.classes.map(({ name }) => html("option", { value: name, selected: name === label }, name));
  const onchange = (event) => edit({ kind: "relabel", key, label: event.target.value });
  return html("select", { "aria-label": "Class", onchange }, options);
}

function outlineRow(object) {
  const several = state.classes.length > 1;
  const choose = html(
    "button",
    { class: "plain", onclick: () => select(object.key) },
    html("i", { class: "swatch", "--colour": colourOf(object) }),
    html("span", {}, several ? `${object.number}` : `${object.label} ${object.number}`),
    html("small", {}, `${figure(object.row.whole_area)} ${object.row.unit}²`),
  );
  const bin = small("Delete", BIN, () => remove(object.key));
  return linked(html("div", { class: "row" }, choose, several && classMenu(object), bin), [object.key]);
}

watch(["classes", "label"], drawClasses);

watch(["image", "classes", "step", "failed"], () => {
  if (state.step !== "outline") return;
  const rows = shown().map(outlineRow);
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

$("#finished").onchange = toggleFinished;
$("#new-class").onsubmit = async (event) => {
  event.preventDefault();
  const input = $("input", event.target);
  const name = input.value.trim();
  // The first name that is typed takes the place of the stand-in, unless something already bears that.
  const [first, ...others] = state.classes;
  const replaces = !others.length && !first.count && first.name === "object" ? first.name : null;
  input.value = "";
  input.blur();
  await command("classes", { name, replaces });
  chooseIfKnown(name);
};
