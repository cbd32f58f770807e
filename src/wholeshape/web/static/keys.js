// Keyboard shortcuts. One table both binds them and lists them.

import {
  accept,
  chooseClass,
  merge,
  redo,
  remove,
  select,
  selectDoubtful,
  selectNext,
  showKeys,
  swap,
  undo,
} from "./actions.js";
import { $, html } from "./dom.js";
import { openNext } from "./images.js";
import { finishAndGoOn } from "./review.js";
import { state, update } from "./state.js";
import { TOOLS, holdSpace } from "./tools.js";
import { fit, zoomBy } from "./viewport.js";

const resize = (factor) => () => update({ brush: Math.max(2, Math.min(120, state.brush * factor)) });
const bare = (held) => $("#canvas").classList.toggle("bare", held);
const classAt = (index) => () => index < state.classes.length && chooseClass(state.classes[index].id);

// Each is how it is listed, what it does, and its bindings.
const SHORTCUTS = [
  ...Object.entries(TOOLS).map(([tool, [key, name]]) => [
    key,
    `${name} tool`,
    { [key.toLowerCase()]: () => update({ tool }) },
  ]),
  ["[ ]", "Smaller or larger brush", { "[": resize(0.8), "]": resize(1.25) }],
  ["1–9", "Choose a class", Object.fromEntries([..."123456789"].map((key, index) => [key, classAt(index)]))],
  ["Esc", "Deselect, to start another object", { escape: () => select(), enter: () => select() }],
  ["Ctrl+Z", "Undo; with Shift, redo", { "mod+z": undo, "mod+shift+z": redo, "mod+y": redo }],
  ["← →", "Previous or next image or frame", { arrowleft: () => openNext(-1), arrowright: () => openNext(1) }],
  ["↑ ↓", "Previous or next object", { arrowup: () => selectNext(-1), arrowdown: () => selectNext(1) }],
  ["N", "Next result that the model is unsure of", { n: selectDoubtful }],
  ["M", "Merge the selected objects", { m: merge }],
  ["A", "Accept the result", { a: accept }],
  ["Delete", "Delete the object", { delete: () => remove(), backspace: () => remove() }],
  ["S", "Swap it in depth with a neighbour", { s: () => swap() }],
  ["F", "Finish the image, or reopen it", { f: finishAndGoOn }],
  [
    "+ − 0",
    "Zoom in, out, or to fit",
    { "+": () => zoomBy(1.5), "=": () => zoomBy(1.5), "-": () => zoomBy(1 / 1.5), 0: fit },
  ],
  ["Space", "Hold, and drag to pan", { " ": () => holdSpace(true) }],
  ["Q", "Hold to see the bare image", { q: () => bare(true) }],
  ["?", "This list", { "?": showKeys }],
];
const BINDINGS = Object.assign({}, ...SHORTCUTS.map(([, , bindings]) => bindings));
const REPEATING = /^(arrow|mod\+|[[\]+= q-]$)/; // a held A must not accept one result after another

/** Whether the focused control has a use of its own for this key. */
function taken({ target, key }) {
  if (target.matches("input[type=range]")) return key.startsWith("Arrow");
  if (target.matches("button, input[type=checkbox]"))
    return (key === " " || key === "Enter") && target.matches(":focus-visible");
  if (target.matches("select")) return [" ", "Enter", "Tab"].includes(key);
  return target.matches("input");
}

addEventListener("keydown", (event) => {
  if ($("dialog[open]") || taken(event) || state.gesture) return;
  // A closed menu would take a letter or an arrow for a choice of class.
  if (event.target.matches("select") && !event.ctrlKey && !event.metaKey) event.preventDefault();
  const modified = (event.ctrlKey || event.metaKey) && !event.altKey; // Ctrl+Alt is AltGr, which types [ and ]
  const name = (modified ? `mod+${event.shiftKey ? "shift+" : ""}` : "") + event.key.toLowerCase();
  if (!BINDINGS[name]) return;
  event.preventDefault();
  if (!event.repeat || REPEATING.test(name)) BINDINGS[name]();
});

for (const release of ["keyup", "blur"]) {
  addEventListener(release, () => {
    holdSpace(false);
    bare(false);
  });
}

$("#keys dl").append(
  ...SHORTCUTS.map(([keys, words]) =>
    html(
      "div",
      {},
      html(
        "dt",
        {},
        keys.split(" ").map((key) => html("kbd", {}, key)),
      ),
      html("dd", {}, words),
    ),
  ),
);
$("#show-keys").onclick = showKeys;
