// All that the page knows. Modules change it through `update`, and redraw through `watch`.

export const state = {
  status: null, // the server's account of the folder
  classes: [], // from that, apart, so that teaching's progress does not redraw what shows them
  step: "outline",
  current: null, // the key of the open image
  image: null, // its size and objects, once they have come
  stale: false, // they are still without the results that this step shows
  problem: null, // why it cannot be shown
  selected: [], // objects' keys
  pointed: [], // the keys under the pointer, in the picture, the table or the histogram
  tool: "click",
  label: sessionStorage.getItem("class"), // the id of the next new object's class
  brush: 16, // diameter, in screen pixels
  minScore: 0.5,
  peel: 0,
  display: 0, // counts the changes to how channels are shown; 0 is the usual picture
  gesture: false, // the pointer is down on the picture
  pending: [], // the changes that are not stored yet, in words
  stuck: null, // why the first of them is not
  refused: [], // those that never will be, each with the reason
  offline: false,
};

const POINTED_OUT = 3; // doubtful results in an image

const watchers = [];

export function watch(names, redraw) {
  watchers.push({ names, redraw });
}

export function update(changes) {
  const same = (name) => JSON.stringify(state[name]) === JSON.stringify(changes[name]);
  const changed = Object.keys(changes).filter((name) => !same(name));
  for (const name of changed) state[name] = changes[name];
  for (const { names, redraw } of watchers) if (names.some((name) => changed.includes(name))) redraw();
}

export const reviewing = () => state.step === "review" || state.step === "export";

/** Whether a model's results are wanted: in review, and while it learns from the outlines as they are drawn. */
export const suggesting = () => reviewing() || Boolean(state.status?.model && state.status.learns);

let last = {};

/** The objects at or over the score, from front to back. `layer` is how many lie stacked over one. */
export function shown() {
  if (last.image !== state.image || last.minScore !== state.minScore) {
    const layers = new Map();
    const objects = (state.image?.objects ?? [])
      .filter((object) => object.score >= state.minScore)
      .map((object, index) => {
        const hiders = object.hiders.filter((key) => layers.has(key));
        const layer = Math.max(0, ...hiders.map((key) => layers.get(key) + 1));
        layers.set(object.key, layer);
        return { ...object, hiders, layer, number: index + 1 };
      });
    last = { image: state.image, minScore: state.minScore, objects };
  }
  return last.objects;
}

/** The results that the model is least sure of, on either side of the score. A verdict on these teaches the most. */
export const doubtful = () =>
  (state.image?.objects ?? [])
    .filter(({ own, score }) => !own && Math.abs(score - 0.5) <= 0.5 - state.status.unsure)
    .sort((a, b) => Math.abs(a.score - 0.5) - Math.abs(b.score - 0.5))
    .slice(0, POINTED_OUT)
    .map((object) => shown().find(({ key }) => key === object.key) ?? { ...object, hiders: [], layer: 0 });

/** The selected object, if there is just one. */
export const chosen = () =>
  state.selected.length === 1 ? [...shown(), ...doubtful()].find(({ key }) => key === state.selected[0]) : undefined;

const colours = new Map();
let turn = 0;

/** Its class's colour where there are several, or else one that it keeps. Objects that overlap never share one. */
function paint() {
  const { classes, palette } = state.status;
  const objects = state.image?.objects ?? [];
  const near = new Map(objects.map(({ key, overlaps }) => [key, [...overlaps]]));
  for (const { key, overlaps } of objects) for (const other of overlaps) near.get(other).push(key);
  const done = new Set();
  for (const { key, label } of objects.toSorted((a, b) => colours.has(b.key) - colours.has(a.key))) {
    const taken = near.get(key).flatMap((other) => (done.has(other) ? [colours.get(other)] : []));
    const wanted = classes.length > 1 ? classColour(label) : (colours.get(key) ?? palette[turn++ % palette.length]);
    colours.set(key, [wanted, ...palette.toReversed()].find((colour) => !taken.includes(colour)) ?? wanted);
    done.add(key);
  }
}

watch(["image", "classes"], paint);

export function colourOf({ key }) {
  const { classes, palette } = state.status;
  const label = classes.find(({ id }) => id === state.label)?.name;
  if (!colours.has(key)) colours.set(key, classes.length > 1 ? classColour(label) : palette[turn++ % palette.length]);
  return colours.get(key);
}

export function classColour(label) {
  const { classes, palette } = state.status;
  return palette[
    Math.max(
      0,
      classes.findIndex(({ name }) => name === label),
    ) % palette.length
  ];
}

/** Makes an element stand for these objects: it points at them, and lights up when one is pointed at or selected. */
export function linked(element, keys) {
  element.dataset.keys = keys.join(" ");
  element.addEventListener("pointerenter", () => update({ pointed: keys }));
  element.addEventListener("pointerleave", () => update({ pointed: [] }));
  return light(element);
}

function light(element, pointed = new Set(state.pointed), selected = new Set(state.selected)) {
  const keys = element.dataset.keys.split(" ");
  element.classList.toggle(
    "selected",
    keys.some((key) => selected.has(key)),
  );
  element.classList.toggle(
    "pointed",
    keys.some((key) => pointed.has(key)),
  );
  return element;
}

watch(["selected", "pointed"], () => {
  const [pointed, selected] = [new Set(state.pointed), new Set(state.selected)];
  for (const element of document.querySelectorAll("[data-keys]")) light(element, pointed, selected);
});

watch(["label"], () => sessionStorage.setItem("class", state.label));
