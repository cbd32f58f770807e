// What the user can do, whether by button, key or pointer.

import { $ } from "./dom.js";
import { ask, complain } from "./server.js";
import { chosen, reviewing, shown, state, update } from "./state.js";

let asked = 0; // numbers the requests for objects, so that a late answer never replaces a newer one
let answered = 0;
let queue = Promise.resolve();
const histories = new Map();

const address = (key, tail = "") => `images/${key}${tail}?results=${reviewing()}`;

const holds = (image, wanted) => image?.objects.some(({ key }) => key === wanted);

function show(image, turn) {
  if (turn < answered) return;
  answered = turn;
  const gone = holds(state.image, state.selected) && !holds(image, state.selected);
  update({ image, problem: null, stale: false, selected: gone ? null : state.selected });
}

export async function load() {
  if (!state.current) return;
  const [path, turn] = [address(state.current), ++asked];
  try {
    const image = await ask(path);
    if (path === address(state.current) && !state.pending) show(image, turn);
  } catch (error) {
    if (path !== address(state.current) || state.offline) return;
    update({ image: null, problem: error.message, stale: false });
  }
}

export async function refresh() {
  const [before, status] = [state.status, await ask("status")];
  const label = status.classes.some(({ name }) => name === state.label) ? state.label : status.classes[0].name;
  const minScore = before?.minScore === status.minScore ? state.minScore : status.minScore;
  const retaught = before?.model?.id !== status.model?.id;
  update({ status, classes: status.classes, label, minScore, stale: state.stale || (retaught && reviewing()) });
  if (before && (retaught || before.changes !== status.changes)) await load();
}

export const command = (path, body = {}) => ask(path, body).then(refresh).catch(complain);

export function open(key) {
  if (key === state.current) return;
  update({ current: key, image: null, problem: null, selected: null, pointed: [], peel: 0 });
  load();
}

export function go(step) {
  const was = reviewing();
  update({ step, peel: 0 });
  if (was === reviewing()) return;
  update({ tool: reviewing() ? "select" : "click", selected: null, stale: reviewing() });
  load();
}

export function historyOf(key) {
  if (!histories.has(key)) histories.set(key, { undo: [], redo: [] });
  return histories.get(key);
}

/** Edits go out one at a time, in order. `make` is called at its turn, and `remember` with the way to undo it. */
function send(make, remember) {
  const [key, path, view] = [state.current, address(state.current, "/edits"), address(state.current)];
  update({ pending: state.pending + 1 });
  queue = queue.then(async () => {
    const [body, turn] = [make(historyOf(key)), ++asked];
    try {
      const answer = body && (await ask(path, body));
      if (answer?.undo) remember(historyOf(key), answer.undo);
      if (answer && view === address(state.current)) show(answer.image, turn);
      update({ pending: state.pending - 1, failed: false });
    } catch (error) {
      update({ pending: state.pending - 1, failed: true });
      complain(error);
    }
    if (state.pending) return;
    if (body.key === state.selected && !holds(state.image, body.key)) select(null); // a new object came to nothing
    if (state.failed || view !== address(state.current)) load();
    refresh().catch(() => {});
  });
  return queue;
}

export const edit = (body) =>
  send(
    () => body,
    (history, token) => Object.assign(history, { undo: [...history.undo, token], redo: [] }),
  );

const travel = (from, to) => () =>
  send(
    (history) => history[from].length > 0 && { kind: "revert", token: history[from].pop() },
    (history, token) => history[to].push(token),
  );

export const undo = travel("undo", "redo");
export const redo = travel("redo", "undo");

export function select(key) {
  update({ selected: key });
  for (const row of document.querySelectorAll("#panel .scroll .selected")) row.scrollIntoView({ block: "nearest" });
}

export function selectNext(by) {
  const objects = shown();
  const place = objects.findIndex(({ key }) => key === state.selected);
  if (objects.length) select(objects.at((place < 0 ? Math.min(by, 0) : place + by) % objects.length).key);
}

export function accept() {
  if (!reviewing() || !chosen()) return;
  const [key, objects] = [state.selected, shown()];
  const others = objects.filter((object) => !object.own && object.key !== key);
  edit({ kind: "accept", key });
  select((others.find(({ number }) => number > chosen().number) ?? others[0])?.key ?? null);
}

export function remove(key = state.selected) {
  if (!key) return;
  edit({ kind: "delete", key, reject: reviewing() && Boolean(state.status.model) });
  select(null);
}

/** The objects that overlap this one, in front of it and behind it. */
export const stackedWith = (object) =>
  shown().filter((other) => object.hiders.includes(other.key) || other.hiders.includes(object.key));

export function swap(other = chosen() && stackedWith(chosen())[0]) {
  if (other) edit({ kind: "swap", keys: [state.selected, other.key] });
}

/** Results are never accepted, or dismissed, before they have been shown. */
export const mayFinish = () => Boolean(state.image) && !(reviewing() && (state.stale || state.status.loading));

export function toggleFinished() {
  if (!mayFinish()) return;
  const finished = !state.image.finished;
  return edit({ kind: "finish", finished, accept: finished && reviewing() ? state.minScore : null });
}

/** The class of new objects. With the Select tool, it is given to the selected one too. */
export function chooseClass(label) {
  update({ label });
  if (state.selected && state.tool === "select") edit({ kind: "relabel", key: state.selected, label });
}

export const showKeys = () => $("#keys").showModal();
