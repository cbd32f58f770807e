// Starts the page, and keeps its header and its address true.

import { go, load, open, refresh } from "./actions.js";
import { $ } from "./dom.js";
import "./export.js";
import { openAt, sortBy } from "./images.js";
import "./keys.js";
import "./measures.js";
import { discard } from "./outbox.js";
import "./picture.js";
import "./presses.js";
import { ask } from "./server.js";
import "./sizes.js";
import { state, watch } from "./state.js";
import "./teach.js";

const POLL_MS = 1000;

watch(["status"], () => {
  $("#folder").textContent = state.status.folder;
  document.title = `${state.status.folder} · wholeshape`;
});

watch(["step", "current"], () => {
  document.body.dataset.step = state.step;
  for (const button of $("#steps").children) button.setAttribute("aria-current", button.dataset.go === state.step);
  history.replaceState(null, "", `#${state.step}/${state.current ?? ""}`);
});

watch(["image"], () => ($("#image-name").textContent = state.image?.name ?? ""));

watch(["pending", "stuck", "refused", "offline"], () => {
  const { pending, stuck, refused } = state;
  const failed = Boolean(stuck) || refused.length > 0;
  const [className, textContent] = failed
    ? ["failed", "Not saved"]
    : pending.length
      ? ["busy", "Saving…"]
      : ["", "Saved"];
  Object.assign($("#saved"), { className, textContent });
  const counts = Object.entries(Object.groupBy(stuck ? pending : [], (words) => words));
  const named = counts.map(([words, { length }]) => (length > 1 ? `${words} (${length})` : words)).join("; ");
  const lines = [
    ...refused.map((words) => `Not done. ${words}.`),
    stuck && `Not saved yet, and tried again every few seconds: ${named}. ${stuck}`,
  ];
  $("#unsaved span").textContent = lines.filter(Boolean).join(" ");
  $("#unsaved button").textContent = stuck ? "Discard" : "OK";
  $("#unsaved").hidden = !failed;
  $("#offline").hidden = !state.offline;
});

$("#unsaved button").onclick = () => {
  discard();
  load();
};

for (const button of document.querySelectorAll("[data-go]")) {
  button.onclick = async () => {
    const arriving = button.dataset.go === "review" && state.step === "teach" && state.status.model;
    go(button.dataset.go);
    if (!arriving) return;
    const from = state.current;
    await sortBy("doubt");
    if (from === state.current) openAt(0);
  };
}

addEventListener("beforeunload", (event) => state.pending.length && event.preventDefault());

async function poll() {
  if (!document.hidden) await refresh().catch(() => {});
  setTimeout(poll, POLL_MS);
}

const [, step, key] = location.hash.match(/^#(outline|teach|review|export)\/(\w*)$/) ?? [];
await refresh();
go(step ?? "outline");
if (key) open(key);
await sortBy("name");
if (!key) openAt(0);
ask("rescan", {});
poll();
