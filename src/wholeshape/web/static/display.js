// Which channels are shown, in what colour and at what contrast. It changes nothing that is taught or measured.

import { $, html } from "./dom.js";
import { state, update, watch } from "./state.js";

const NAMED = { red: "#ff0000", green: "#00ff00", blue: "#0000ff" };
const COLOURS = ["#00ff00", "#ff00ff", "#00ffff", "#ffff00", "#ff8000", "#4060ff"];

const chosen = new Map(); // by a channel's name, so that a choice holds from one image to the next

function layerOf(name, index, { length }) {
  const colour = NAMED[name.toLowerCase()] ?? (length > 1 ? COLOURS[index % COLOURS.length] : "#ffffff");
  if (!chosen.has(name)) chosen.set(name, { name, shown: true, colour, black: 0, white: 1 });
  return chosen.get(name);
}

/** What to add to the picture's address. */
export function layersQuery() {
  if (!state.display) return "";
  const layers = state.image.channels.map(layerOf).filter(({ shown }) => shown);
  return `&layers=${encodeURIComponent(JSON.stringify(layers))}`;
}

function rowOf(layer) {
  const control = (field, property, attributes) => {
    const onchange = ({ target }) => {
      layer[field] = target[property];
      update({ display: state.display + 1 });
    };
    return html("input", { ...attributes, onchange });
  };
  const slider = (field) =>
    control(field, "valueAsNumber", {
      type: "range",
      max: 1,
      step: 0.005,
      value: layer[field],
      "aria-label": `${layer.name}: ${field}`,
    });
  return html(
    "div",
    {},
    html("label", {}, control("shown", "checked", { type: "checkbox", checked: layer.shown }), layer.name),
    control("colour", "value", { type: "color", value: layer.colour, "aria-label": `${layer.name}: colour` }),
    slider("black"),
    slider("white"),
  );
}

let drawn;

function draw() {
  drawn = String(state.image?.channels);
  $("#layers").replaceChildren(...(state.image?.channels ?? []).map(layerOf).map(rowOf));
}

watch(["image"], () => state.image && drawn !== String(state.image.channels) && draw());

$("#display-reset").onclick = () => {
  chosen.clear();
  update({ display: 0 });
  draw();
};
