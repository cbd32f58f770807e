// What the user can do, whether by button, key or pointer.

import { $ } from "./dom.js";
import { send } from "./outbox.js";
import { ask, complain } from "./server.js";
import { chosen, doubtful, shown, state, suggesting, update, watch } from "./state.js";

const GLANCE_MS = 500; // an image cannot be finished until it has been in sight this long

let asked = 0; // numbers the requests for objects, so that a late answer never replaces a newer one
let answered = 0;
let inSightSince = 0;
export const steps = { undo: [], redo: [] };

/** Edits are about the results that are in sight, though a newer model may have others. */
const viewing = (model = state.image?.model) => `results=${suggesting()}${model ? `&model=${model}` : ""}`;

const holds = (image, wanted) => image?.objects.some(({ key }) => key === wanted);

function show(image, turn) {
  if (turn < answered) return;
  answered = turn;
  if (state.image?.model !== image.model || !state.image) inSightSince = performance.now();
  const selected = state.selected.filter((key) => holds(image, key) || !holds(state.image, key));
  update({ image, problem: null, stale: false, selected });
}

/** A newer model's results wait while the user has one of the older ones in hand. */
export async function load() {
  if (!state.current || state.pending.length) return;
  const held = state.gesture || state.image?.objects.some(({ key, own }) => !own && state.selected.includes(key));
  const [key, wanted, turn] = [state.current, suggesting(), ++asked];
  const stillWanted = () => key === state.current && wanted === suggesting();
  try {
    const image = await ask(`images/${key}?${viewing(held ? undefined : null)}`);
    if (stillWanted() && !state.pending.length && !(state.gesture && image.model !== state.image?.model))
      show(image, turn);
  } catch (error) {
    if (stillWanted() && !state.offline) update({ image: null, problem: error.message, stale: false });
  }
}

let refreshes = 0;

export async function refresh() {
  const turn = ++refreshes;
  const status = await ask("status");
  if (turn !== refreshes) return;
  const before = state.status;
  const label = (status.classes.find(({ merged }) => merged.includes(state.label)) ?? status.classes[0]).id;
  const minScore = before?.minScore === status.minScore ? state.minScore : status.minScore;
  update({ status, classes: status.classes, label, minScore });
  const outdated = state.image && state.image.model !== (suggesting() ? (status.model?.id ?? null) : null);
  if (before && (outdated || before.changes !== status.changes || before.loading !== status.loading)) await load();
}

export const command = (path, body = {}) => ask(path, body).then(refresh).catch(complain);

let wasPending = false;
watch(["pending"], () => {
  const settled = wasPending && !state.pending.length;
  wasPending = state.pending.length > 0;
  if (!settled) return;
  update({ selected: state.selected.filter((key) => holds(state.image, key)) }); // a new object may come to nothing
  if (!state.image || state.stale || state.refused.length) load();
  refresh().catch(() => {});
});

export function open(key) {
  if (key === state.current) return;
  update({ current: key, image: null, problem: null, selected: [], pointed: [], peel: 0 });
  load();
}

export function go(step) {
  const [before, suggested] = [state.step, suggesting()];
  update({ step, peel: 0 });
  const early = (name) => name === "outline" || name === "teach";
  if (early(before) !== early(step)) update({ tool: early(step) ? "click" : "select", selected: [] });
  if (suggested === suggesting()) return;
  update({ stale: true });
  load();
}

function remember(token, image) {
  if (token) Object.assign(steps, { undo: [...steps.undo, { token, image }], redo: [] });
}

const EDITS = { click: "A click", stroke: "A stroke", finish: "Finishing", relabel: "A change of class" };
const wordsFor = ({ kind }) => EDITS[kind] ?? `${kind[0].toUpperCase()}${kind.slice(1)}`;

export function edit(body) {
  const [key, wanted, path] = [state.current, suggesting(), `images/${state.current}/edits?${viewing()}`];
  return send(
    `${wordsFor(body)} in ${state.image.name}`,
    () => [path, body],
    (answer) => {
      remember(answer.undo, key);
      if (key === state.current && wanted === suggesting()) show(answer.image, ++asked);
    },
  );
}

export const changeClasses = (words, path, body) =>
  send(
    words,
    () => [path, body],
    (answer) => remember(answer.undo, null),
  ).then(async (stored) => {
    await refresh().catch(() => {});
    return stored;
  });

export const setting = (words, path, body) => send(words, () => [path, body]);

/** A step is used up only once it has been taken back, or the user has read why it cannot be. */
const travel = (from, to, words) => () => {
  let step;
  const make = () => {
    step = steps[from].at(-1);
    return step && [`revert?${viewing(step.image === state.current ? undefined : null)}`, { token: step.token }];
  };
  const stored = (answer) => {
    steps[from].pop();
    if (answer.undo) steps[to].push({ token: answer.undo, image: step.image });
    if (step.image) open(step.image);
  };
  return send(words, make, stored).then((done) => step && Object.assign(step, { refused: !done }));
};

export const undo = travel("undo", "redo", "Undo");
export const redo = travel("redo", "undo", "Redo");

watch(["refused"], () => {
  if (state.refused.length) return;
  for (const name of ["undo", "redo"]) steps[name] = steps[name].filter(({ refused }) => !refused);
});

export function select(...keys) {
  update({ selected: keys.filter(Boolean) });
  $("#panel .scroll .selected")?.scrollIntoView({ block: "nearest" });
}

function selectAmong(objects, by) {
  const place = objects.findIndex(({ key }) => key === state.selected[0]);
  if (objects.length) select(objects.at((place < 0 ? Math.min(by, 0) : place + by) % objects.length).key);
}

export const selectNext = (by) => selectAmong(shown(), by);
export const selectDoubtful = () => selectAmong(doubtful(), 1);

const naming = ([key, ...more]) => ({ key, more });

export function accept() {
  if (!state.selected.length || !suggesting()) return;
  const [keys, number] = [state.selected, chosen()?.number];
  const others = number ? shown().filter((object) => !object.own && object.key !== keys[0]) : [];
  edit({ kind: "accept", ...naming(keys) });
  select((others.find((other) => other.number > number) ?? others[0])?.key);
}

export function remove(keys = state.selected) {
  if (!keys.length) return;
  edit({ kind: "delete", ...naming(keys) });
  select();
}

export function merge() {
  if (state.selected.length < 2) return complain(new Error("Select two or more objects first, by dragging over them."));
  edit({ kind: "merge", ...naming(state.selected) });
  select(state.selected[0]);
}

export const relabel = (keys, id) => edit({ kind: "relabel", ...naming(keys), class_id: id });

/** The objects that overlap this one, in front of it and behind it. */
export const stackedWith = (object) =>
  shown().filter((other) => object.hiders.includes(other.key) || other.hiders.includes(object.key));

export function swap(other = chosen() && stackedWith(chosen())[0]) {
  if (other) edit({ kind: "swap", keys: [state.selected[0], other.key] });
}

/** Results are never accepted, or dismissed, before they have been shown. */
export const mayFinish = () => Boolean(state.image) && !state.stale && !state.status.loading;

let finishing = false;

/** Says whether the image was finished by it. */
export async function toggleFinished() {
  const finished = !state.image?.finished;
  if (!mayFinish() || finishing || (finished && performance.now() - inSightSince < GLANCE_MS)) return false;
  finishing = true;
  const stored = await edit({ kind: "finish", finished, accept: state.image.model ? state.minScore : null });
  finishing = false;
  return stored && finished;
}

/** The class of new objects. With the Select tool, it is given to the selected ones too. */
export function chooseClass(id) {
  update({ label: id });
  if (state.selected.length && state.tool === "select") relabel(state.selected, id);
}

export const showKeys = () => $("#keys").showModal();
