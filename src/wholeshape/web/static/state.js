// All that the page knows. Modules change it through `update`, and redraw through `watch`.

export const state = {
  status: null, // the server's account of the folder
  classes: [], // from that, apart, so that teaching's progress does not redraw what shows them
  step: "outline",
  current: null, // the key of the open image
  image: null, // its size and objects, once they have come
  stale: false, // they are still without the results that this step shows
  problem: null, // why it cannot be shown
  selected: null, // an object's key
  pointed: [], // the keys under the pointer, in the picture, the table or the histogram
  tool: "click",
  label: null, // the class of the next new object
  brush: 16, // diameter, in screen pixels
  minScore: 0.5,
  peel: 0,
  pending: 0, // edits not yet answered
  failed: false, // the last of them was not saved
  offline: false,
};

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

/** The objects at or over the score, from front to back. `layer` is how many lie stacked over one. */
export function shown() {
  const layers = new Map();
  return (state.image?.objects ?? [])
    .filter((object) => object.score >= state.minScore)
    .map((object, index) => {
      const hiders = object.hiders.filter((key) => layers.has(key));
      const layer = Math.max(0, ...hiders.map((key) => layers.get(key) + 1));
      layers.set(object.key, layer);
      return { ...object, hiders, layer, number: index + 1 };
    });
}

export const chosen = () => shown().find((object) => object.key === state.selected);

const turns = new Map();

/** The colour of a class where there are several. Otherwise each object keeps one of its own. */
export function colourOf(object) {
  const { classes, palette } = state.status;
  if (classes.length > 1) return classColour(object.label);
  if (!turns.has(object.key)) turns.set(object.key, turns.size);
  return palette[turns.get(object.key) % palette.length];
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

function light(element, pointed = new Set(state.pointed)) {
  const keys = element.dataset.keys.split(" ");
  element.classList.toggle("selected", keys.includes(state.selected));
  element.classList.toggle(
    "pointed",
    keys.some((key) => pointed.has(key)),
  );
  return element;
}

watch(["selected", "pointed"], () => {
  const pointed = new Set(state.pointed);
  for (const element of document.querySelectorAll("[data-keys]")) light(element, pointed);
});
