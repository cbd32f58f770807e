// The last step's panel.

import { $, counted, html, icon } from "./dom.js";
import { complain, request } from "./server.js";
import { state, watch } from "./state.js";

const ARROW = "M10 3v10m-4-4 4 4 4-4M4 17h12";
const FILES = [
  ["report.html", "Report", "Counts, size distributions and methods.", "results"],
  ["summary.csv", "Summary", "Counts and sizes of each folder.", "results"],
  ["objects.csv", "Measurements", "A row for each object.", "results"],
  ["images.csv", "Counts", "A row for each image.", "results"],
  ["annotations.json", "Annotations", "Whole shapes and order, as COCO.", "results"],
  ["examples.json", "Examples", "Only your own outlines, as COCO.", "outlines"],
  ["model.wsm", "Model", "For the commands and for Python.", "model"],
];

async function download(button, name) {
  button.classList.add("busy");
  try {
    const href = URL.createObjectURL(await (await request(`export/${name}`)).blob());
    html("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    complain(error);
  }
  button.classList.remove("busy");
}

const buttons = FILES.map(([name, title, about, needs]) => {
  const text = html("span", {}, html("b", {}, title, html("code", {}, name)), html("small", {}, about));
  const button = html("button", { "data-file": name, "data-needs": needs }, text, icon(ARROW));
  button.onclick = () => download(button, name);
  return button;
});
$("#downloads").append(...buttons);

watch(["status"], () => {
  const { model, loading, images, outlined, finished, minScore } = state.status;
  const searched = model?.searched === images;
  const ready = { model: model?.saves, outlines: outlined, results: model ? searched : outlined && !loading };
  for (const button of buttons) button.disabled = !ready[button.dataset.needs];
  $("#export-note").textContent = !model
    ? "There is no model yet, so the files hold only your own outlines."
    : searched
      ? `Your objects, and the results scored ${minScore.toFixed(2)} or more, in ${counted(images, "image")}. You have finished ${finished}.${model.draft ? " The results are from a quick draft: teach the full model first." : ""}`
      : `Finding objects: ${model.searched} of ${counted(images, "image")} so far. The tables are ready once all are done.`;
});
