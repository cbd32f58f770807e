// The list of images. Its order changes only when the user asks. Only the rows in sight are fetched and drawn.

import { open } from "./actions.js";
import { $, counted, html } from "./dom.js";
import { ask } from "./server.js";
import { state, watch } from "./state.js";

const ROW = 64; // pixels, as in page.css
const SPARE = 4; // rows beyond each end of what is in sight

const [scroller, list] = [$("#scroller"), $("#list")];
const rows = new Map();
let keys = [];
let order = "name";
let asked = 0;

export async function sortBy(by) {
  ({ keys } = await ask(`order?by=${by}`));
  order = by;
  follow();
}

/** Takes in new images, at the end unless the list is by name. */
async function recount() {
  const listed = (await ask("order")).keys;
  keys = order === "name" ? listed : [...new Set([...keys, ...listed]).intersection(new Set(listed))].sort(asBefore());
  draw();
}

function asBefore() {
  const places = new Map(keys.map((key, place) => [key, place]));
  return (a, b) => (places.get(a) ?? keys.length) - (places.get(b) ?? keys.length);
}

function summary({ outlined, finished, found, unsure, check, unreadable, failed }) {
  if (unreadable) return ["failed", "Cannot be read"];
  if (finished) return ["done", `✓ ${counted(outlined, "object")}`];
  if (!state.status.model || state.step === "outline") return ["", outlined ? `${outlined} outlined` : "Not started"];
  if (failed) return ["failed", "No results"];
  if (found === null) return ["", "Waiting…"];
  if (check) return ["unsure", `${found} found. Check: ${check}`];
  return unsure ? ["unsure", `${found} found, ${unsure} unsure`] : ["", `${found} found`];
}

function rowOf(image, place) {
  if (!rows.has(image.key)) {
    const text = html("span", {}, html("b", {}, image.name), html("small"));
    const attributes = { title: image.name, "data-image": image.key, onclick: () => open(image.key) };
    rows.set(image.key, html("button", attributes, html("span", { class: "thumbnail" }), text));
  }
  const row = rows.get(image.key);
  const [className, words] = summary(image);
  Object.assign($("small", row), { className, textContent: words, title: image.check });
  row.style.top = `${place * ROW}px`;
  row.setAttribute("aria-current", image.key === state.current);
  return row;
}

async function draw() {
  const start = Math.max(0, Math.floor(scroller.scrollTop / ROW) - SPARE);
  const some = keys.slice(start, start + Math.ceil(scroller.clientHeight / ROW) + 2 * SPARE);
  const turn = ++asked;
  const images = some.length && (await ask(`images?${some.map((key) => `key=${key}`).join("&")}`).catch(() => null));
  if (!images || turn !== asked) return;
  const wanted = images.map((image) => rowOf(image, start + some.indexOf(image.key)));
  // Rows that stay are left in place, or one could be swapped out between the two halves of a click.
  for (const [key, row] of rows) if (!wanted.includes(row)) rows.delete(key) && row.remove();
  list.append(...wanted.filter((row) => !row.isConnected));
  list.style.height = `${keys.length * ROW}px`;
  $("#image-count").textContent = counted(keys.length, "image");
  $("#image-order").textContent = order === "doubt" ? "least certain first" : "by name";
  $("#image-order").disabled = !state.status.model;
  fetchThumbnails();
}

// One at a time: a large image takes long to shrink, and must not keep a click waiting for a connection.
let fetching = false;
async function fetchThumbnails() {
  if (fetching) return;
  fetching = true;
  for (let frame; (frame = $(".thumbnail:empty", list));) {
    const image = html("img", { alt: "", src: `api/images/${frame.parentNode.dataset.image}/picture?thumbnail=true` });
    const decoded = await image.decode().then(
      () => true,
      () => false,
    );
    frame.append(decoded ? image : "!");
    if (!decoded) draw();
  }
  fetching = false;
}

function follow() {
  const place = keys.indexOf(state.current);
  list.style.height = `${keys.length * ROW}px`;
  const lowest = (place + 1) * ROW - scroller.clientHeight;
  if (place >= 0) scroller.scrollTop = Math.min(place * ROW, Math.max(scroller.scrollTop, lowest));
  draw();
}

export const openAt = (place) => keys[place] && open(keys[place]);

export const openNext = (by) => openAt(keys.indexOf(state.current) + by);

/** The first after this one that is not finished, from the top again if need be. */
export async function openUnfinished() {
  const from = state.current;
  const finished = new Set((await ask("order")).finished);
  const place = keys.indexOf(from);
  const next = [...keys.slice(place + 1), ...keys.slice(0, place)].find((key) => !finished.has(key));
  if (next && from === state.current && state.image?.finished && !state.pending.length) open(next);
}

$("#image-order").onclick = () => sortBy(order === "name" ? "doubt" : "name");
scroller.addEventListener("scroll", draw);
new ResizeObserver(() => state.status && draw()).observe(scroller);
let listed;
watch(["status"], () => {
  const changed = listed && listed !== `${state.status.images} ${state.status.loading}`;
  listed = `${state.status.images} ${state.status.loading}`;
  if (changed) recount().catch(() => {});
  else draw();
});
watch(["current", "step"], follow);
