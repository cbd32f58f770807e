// The tools, and what the pointer does with each.

import { edit, redo, select, steps, undo } from "./actions.js";
import { $, html, icon, svg } from "./dom.js";
import { isRepeat } from "./presses.js";
import { ask, complain } from "./server.js";
import { colourOf, shown, state, update, watch } from "./state.js";
import { inSight, onCanvas, onImage, pan, view } from "./viewport.js";

const DRAG = 4; // screen pixels that a click may slip
const LINGER_MS = 400; // an image that is only leafed past is not analysed

const RING = "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14";
export const TOOLS = {
  select: [
    "V",
    "Select",
    "M5 3v13l3.5-3.5L11 18l2-1-2.5-5.3H15z",
    "Click an object, or drag over several. Hold Space to pan, scroll to zoom.",
  ],
  click: [
    "C",
    "Click",
    "m3 17 9-9M13 2v2m0 6v2m3-5h2M8 7h2m5.2-2.2L16.5 3.5m-1.3 5.7 1.3 1.3",
    "Click an object to outline it. Shift-click adds a part, right-click removes one.",
  ],
  add: [
    "E",
    "Add",
    `${RING}m0 4v6m-3-3h6`,
    "Click a part to add it. With nothing selected, it starts an object.",
  ],
  remove: ["R", "Remove", `${RING}m-3 7h6`, "Click a part to remove it from the selected object."],
  brush: [
    "B",
    "Brush",
    "m17 3-8 7 2 2zM8 12c-4 0-2 4-5 5 5 1 7-1 7-3z",
    "Paint what shows of the selected object, or start a new one. Right-drag erases.",
  ],
  hidden: [
    "H",
    "Hidden",
    "M3 9l6-6M3 15 15 3M7 17 17 7m-4 10 4-4",
    "Paint where the selected object goes on behind something.",
  ],
  erase: ["X", "Erase", "m8 17-5-5 9-9 6 6-8 8zm-1-9 6 6m-5 3h9", "Drag to erase from the selected object."],
  split: [
    "K",
    "Split",
    "M10 2v16M7 5a5 5 0 0 0 0 10m6-10a5 5 0 0 1 0 10",
    "Draw a line across the selected object to make two of it.",
  ],
};
const PAINTS = ["brush", "hidden", "erase"];
const newKey = () => crypto.randomUUID().slice(0, 13);
const single = () => (state.selected.length === 1 ? state.selected[0] : null);

const canvas = $("#canvas");
let gesture = null;
let spaceHeld = false;

export function holdSpace(held) {
  spaceHeld = held;
  canvas.classList.toggle("panning", held);
}

/** The selected object's key, or a new key and its class. */
function subject(fresh) {
  if (!fresh) return { key: single() };
  select(newKey());
  return { key: single(), class_id: state.label };
}

function sketched(element, saving) {
  $("#sketch").append(element);
  saving.then(() => element.remove());
}

const needsObject = () => complain(new Error("Select an object first."));

function click({ event, under }) {
  if (isRepeat()) return;
  const place = onCanvas(event);
  const [x, y] = onImage(place);
  const inside = x >= -0.5 && y >= -0.5 && x < state.image.width - 0.5 && y < state.image.height - 0.5;
  const tool = event.button === 2 || event.altKey ? "remove" : event.shiftKey ? "add" : state.tool;
  if (state.tool === "select" && event.shiftKey)
    return select(...new Set(state.selected).symmetricDifference(new Set([under])));
  if (tool === "select" || !inside || (tool === "click" && under)) return select(under);
  if (tool === "remove" && !single()) return needsObject();
  const on = tool !== "remove";
  const saving = edit({ kind: "click", x, y, on, view: inSight(), ...subject(tool === "click" || !single()) });
  sketched(svg("circle", { class: on ? "on" : "off", cx: x + 0.5, cy: y + 0.5, r: 6 / view.zoom }), saving);
}

function beginStroke(event) {
  const mode = event.button === 2 || event.altKey ? "erase" : state.tool;
  if (mode !== "brush" && !single()) return needsObject();
  const whose = subject(!single());
  const radius = mode === "split" ? 1 : state.brush / 2 / view.zoom;
  const colour = { erase: "#000", split: "#fff" }[mode] ?? colourOf(whose);
  const kind = mode === "split" ? { kind: mode, new: newKey() } : { kind: "stroke", mode };
  const line = svg("polyline", { stroke: colour, "stroke-width": 2 * radius });
  const points = [];
  $("#sketch").append(line);
  const move = (moved) => {
    const point = onImage(onCanvas(moved)).map((value) => Math.round(value));
    if (String(point) !== String(points.at(-1))) points.push(point);
    line.setAttribute("points", [points[0], ...points].map(([x, y]) => `${x + 0.5},${y + 0.5}`).join(" "));
  };
  move(event);
  return { move, end: () => sketched(line, edit({ ...kind, points, radius, ...whose })) };
}

/** Selects the objects whose middles lie in a box. */
function beginBox(event) {
  const under = event.target.closest("[data-keys]")?.dataset.keys ?? null;
  const [from, frame] = [onImage(onCanvas(event)), svg("rect")];
  let box = null;
  const move = (moved) => {
    if (!box && Math.hypot(moved.clientX - event.clientX, moved.clientY - event.clientY) <= DRAG) return;
    const to = onImage(onCanvas(moved));
    box = [0, 1].map((axis) => [from[axis], to[axis]].sort((a, b) => a - b));
    const [[left, right], [top, bottom]] = box;
    for (const [name, value] of Object.entries({
      x: left + 0.5,
      y: top + 0.5,
      width: right - left,
      height: bottom - top,
    }))
      frame.setAttribute(name, value);
    $("#sketch").append(frame);
  };
  const end = () => {
    frame.remove();
    if (!box) return click({ event, under });
    const inside = shown().filter(
      ({ tag, layer }) =>
        layer >= state.peel && box.every(([low, high], axis) => low <= tag[axis] && tag[axis] <= high),
    );
    select(...new Set([...(event.shiftKey ? state.selected : []), ...inside.map(({ key }) => key)]));
  };
  return { move, end };
}

function beginDrag(event, mayClick) {
  const under = event.target.closest("[data-keys]")?.dataset.keys ?? null;
  let [from, dragged] = [event, false];
  const move = (to) => {
    dragged ||= Math.hypot(to.clientX - from.clientX, to.clientY - from.clientY) > DRAG;
    if (!dragged) return;
    pan(to.clientX - from.clientX, to.clientY - from.clientY);
    from = to;
  };
  return { move, end: () => mayClick && !dragged && click({ event, under }) };
}

canvas.addEventListener("pointerdown", (event) => {
  if (!state.image || gesture) return;
  document.activeElement.blur();
  const panning = spaceHeld || event.button === 1;
  if (panning) gesture = beginDrag(event, false);
  else if ([...PAINTS, "split"].includes(state.tool)) gesture = beginStroke(event);
  else gesture = state.tool === "select" && event.button === 0 ? beginBox(event) : beginDrag(event, true);
  if (gesture) canvas.setPointerCapture(event.pointerId);
  update({ gesture: Boolean(gesture) }); // a stroke belongs to the image that it began on, so keys wait until it ends
});
canvas.addEventListener("pointermove", (event) => {
  const [x, y] = onCanvas(event);
  $("#brush-tip").setAttribute("transform", `translate(${x} ${y})`);
  gesture?.move(event);
});
for (const ending of ["pointerup", "pointercancel"]) {
  canvas.addEventListener(ending, () => {
    const ended = gesture;
    gesture = null;
    ended?.end();
    update({ gesture: false });
  });
}
canvas.addEventListener("contextmenu", (event) => event.preventDefault());

$("#tools").append(
  ...Object.entries(TOOLS).map(([tool, [key, name, path]]) =>
    html(
      "button",
      { "data-tool": tool, title: `${name} (${key})`, onclick: () => update({ tool }) },
      icon(path),
      html("span", {}, name),
    ),
  ),
);
$("#brush-size input").oninput = (event) => update({ brush: event.target.valueAsNumber });
$("#undo").onclick = undo;
$("#redo").onclick = redo;

watch(["tool", "brush", "status"], () => {
  for (const button of $("#tools").children) button.setAttribute("aria-pressed", button.dataset.tool === state.tool);
  const painting = PAINTS.includes(state.tool);
  canvas.dataset.tool = painting ? "paint" : state.tool;
  $("#brush-size").hidden = !painting;
  $("#brush-size input").value = state.brush;
  $("#brush-tip").setAttribute("r", state.brush / 2);
  $("#hint").textContent = TOOLS[state.tool][3];
});

watch(["pending", "refused", "status"], () => {
  $("#undo").disabled = !steps.undo.length;
  $("#redo").disabled = !steps.redo.length;
});

// The image is analysed while the user is still looking at it, so that the first click is as quick as the rest.
let lingering;
let analysed;
watch(["image", "tool"], () => {
  clearTimeout(lingering);
  const { image, tool } = state;
  if (!image || image.stamp === analysed || !["click", "add", "remove"].includes(tool)) return;
  lingering = setTimeout(() => {
    analysed = image.stamp;
    ask(`images/${image.key}/analyse`, {}).catch(complain);
  }, LINGER_MS);
});
