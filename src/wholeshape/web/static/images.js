// The list of images. Only the rows in sight are fetched and drawn, so any folder opens at once.

import { open } from "./actions.js";
import { $, counted, html } from "./dom.js";
import { ask } from "./server.js";
import { reviewing, state, watch } from "./state.js";

const ROW = 56; // pixels, as in page.css
const SPARE = 4; // rows beyond each end of what is in sight

const [scroller, list] = [$("#scroller"), $("#list")];
const rows = new Map();
let asked = 0;

const order = () => (reviewing() && state.status.model ? "doubt" : "name");
const stretch = (start, count) => ask(`images?order=${order()}&start=${start}&count=${count}&current=${state.current}`);

function summary({ outlined, finished, found, unsure, failed }) {
  if (finished) return ["done", `✓ ${counted(outlined, "object")}`];
  if (order() === "name") return ["", outlined ? `${outlined} outlined` : "Not started"];
  if (failed) return ["failed", "Cannot be read"];
  if (found === null) return ["", "Waiting…"];
  return unsure ? ["unsure", `${found} found, ${unsure} unsure`] : ["", `${found} found`];
}

function rowOf(image, place) {
  if (!rows.has(image.key)) {
    const text = html("span", {}, html("b", {}, html("bdi", {}, image.name)), html("small"));
    const attributes = { title: image.name, "data-image": image.key, onclick: () => open(image.key) };
    rows.set(image.key, html("button", attributes, html("span", { class: "thumbnail" }), text));
  }
  const row = rows.get(image.key);
  [$("small", row).className, $("small", row).textContent] = summary(image);
  row.style.top = `${place * ROW}px`;
  row.setAttribute("aria-current", image.key === state.current);
  return row;
}

async function draw() {
  const start = Math.max(0, Math.floor(scroller.scrollTop / ROW) - SPARE);
  const turn = ++asked;
  const page = await stretch(start, Math.ceil(scroller.clientHeight / ROW) + 2 * SPARE).catch(() => null);
  if (!page || turn !== asked) return;
  list.style.height = `${page.total * ROW}px`;
  const wanted = page.images.map((image, index) => rowOf(image, start + index));
  // Rows that stay are left in place, or one could be swapped out between the two halves of a click.
  for (const [key, row] of rows) if (!wanted.includes(row)) rows.delete(key) && row.remove();
  list.append(...wanted.filter((row) => !row.isConnected));
  $("#image-count").textContent = counted(page.total, "image");
  $("#image-order").textContent = order() === "doubt" ? "least certain first" : "by name";
  fetchThumbnails();
}

// One at a time: a large image takes long to shrink, and must not keep a click waiting for a connection.
let fetching = false;
async function fetchThumbnails() {
  if (fetching) return;
  fetching = true;
  for (let frame; (frame = $(".thumbnail:empty", list));) {
    const image = html("img", { alt: "", src: `api/images/${frame.parentNode.dataset.image}/picture?thumbnail=true` });
    frame.append(
      await image.decode().then(
        () => image,
        () => "!",
      ),
    );
  }
  fetching = false;
}

async function follow() {
  const { place } = await stretch(0, 0).catch(() => ({}));
  const lowest = (place + 1) * ROW - scroller.clientHeight;
  if (place != null) scroller.scrollTop = Math.min(place * ROW, Math.max(scroller.scrollTop, lowest));
  draw();
}

export async function openAt(place) {
  const [image] = (await stretch(Math.max(0, place), 1)).images;
  if (image) open(image.key);
}

export const openNext = async (by) => openAt(((await stretch(0, 0)).place ?? 0) + by);

scroller.addEventListener("scroll", draw);
new ResizeObserver(() => state.status && draw()).observe(scroller);
watch(["status"], draw);
watch(["current", "step"], follow);
