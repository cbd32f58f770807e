// The whole folder's count and size distribution, corrections included.

import { $, counted, figure, html } from "./dom.js";
import { ask } from "./server.js";
import { reviewing, state, watch } from "./state.js";

let shownFor;

async function draw() {
  const { model, surveys, minScore, images } = state.status;
  $("#folder-sizes").hidden = !model || !reviewing();
  if ($("#folder-sizes").hidden || shownFor === `${model.id} ${surveys} ${minScore}`) return;
  shownFor = `${model.id} ${surveys} ${minScore}`;
  const sizes = await ask("sizes").catch(() => null);
  if (!sizes) return (shownFor = null);
  const searched = sizes.images < images ? `${sizes.images} of ${counted(images, "image")}` : counted(images, "image");
  $("#folder-count").textContent = `${counted(sizes.count, "object")} in ${searched}`;
  const tallest = Math.max(...sizes.shares);
  $("#folder-sizes .bars").replaceChildren(
    ...sizes.shares.map((share) => html("div", { "--height": `${(100 * share) / tallest}%` })),
  );
  $("#folder-sizes .ticks").replaceChildren(
    ...(sizes.shares.length ? sizes.range : []).map((value) => html("span", {}, figure(value))),
  );
  const percentiles = ["d10", "d50", "d90"].filter((name) => sizes[name] !== null);
  const words = percentiles.map((name) => `${name.toUpperCase()}\u00a0${figure(sizes[name])}`);
  $("#folder-percentiles").textContent = words.length ? `${words.join(", ")}\u00a0${sizes.unit}` : "";
}

watch(["status", "step"], draw);
