// The list of classes. Each is known by its id, so a new name changes nothing but the name.

import { changeClasses, chooseClass, relabel } from "./actions.js";
import { $, html, small } from "./dom.js";
import { classColour, state, update, watch } from "./state.js";

const PENCIL = "m4 16 1-4 8-8 3 3-8 8zm8-11 3 3";
export const BIN = "M4 6h12M8 6V4h4v2M6 6l1 11h6l1-11";

function rename(row, { id, name }) {
  const input = html("input", { value: name, maxlength: 100, "aria-label": "Class name" });
  input.onkeydown = ({ key }) => {
    if (key === "Escape") input.value = name;
    if (key === "Enter" || key === "Escape") input.blur();
  };
  input.onblur = () => {
    input.onblur = null;
    const typed = input.value.trim();
    const merges = state.classes.some((other) => other.name === typed);
    if (typed && typed !== name && (!merges || confirm(`Merge “${name}” into “${typed}” in every image?`))) {
      changeClasses(`Renaming ${name}`, "classes", { name: typed, class_id: id });
    }
    drawClasses();
  };
  row.replaceChildren(input);
  input.select();
}

function chooseNamed(wanted) {
  const known = state.classes.find(({ name }) => name === wanted);
  if (known) update({ label: known.id });
}

function drawClasses() {
  if ($("#classes input:focus")) return;
  const rows = state.classes.map((one, index) => {
    const { id, name, count } = one;
    const choose = html(
      "button",
      { class: "plain", title: index < 9 ? `${name} (${index + 1})` : name, onclick: () => chooseClass(id) },
      html("i", { class: "swatch", "--colour": classColour(name) }),
      html("span", {}, name),
      html("small", {}, String(count)),
    );
    const row = html("div", { class: id === state.label ? "row active" : "row" }, choose);
    row.append(small("Rename", PENCIL, () => rename(row, one)));
    const remove = () => changeClasses(`Deleting ${name}`, "classes/delete", { class_id: id });
    if (!count && state.classes.length > 1) row.append(small("Delete the class", BIN, remove));
    return row;
  });
  $("#classes").replaceChildren(...rows);
}

/** A menu of the classes that changes these objects' own. Without a `label` they have several. */
export function classMenu(keys, label) {
  const options = state.classes.map(({ id, name }) => html("option", { value: id, selected: name === label }, name));
  const onchange = ({ target }) => {
    relabel(keys, target.value);
    target.blur();
  };
  return html(
    "select",
    { "aria-label": "Class", onchange },
    !label && html("option", { hidden: true }, "Class…"),
    options,
  );
}

watch(["classes", "label"], drawClasses);

$("#new-class").onsubmit = async (event) => {
  event.preventDefault();
  const input = $("input", event.target);
  const name = input.value.trim();
  // The first name that is typed takes the place of the stand-in, unless something already bears that.
  const [first, ...others] = state.classes;
  const standIn = !others.length && !first.count && first.name === "object" && !state.status.model;
  input.value = "";
  input.blur();
  await changeClasses(`Adding ${name}`, "classes", { name, class_id: standIn ? first.id : null });
  chooseNamed(name);
};
