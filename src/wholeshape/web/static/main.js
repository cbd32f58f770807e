// Starts the page, and keeps its header and its address true.

import { go, open, refresh } from "./actions.js";
import { $ } from "./dom.js";
import "./export.js";
import { openAt } from "./images.js";
import "./keys.js";
import "./measures.js";
import "./picture.js";
import { ask } from "./server.js";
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

watch(["pending", "failed", "offline"], () => {
  const [kind, words] = state.pending ? ["busy", "Saving…"] : state.failed ? ["failed", "Not saved"] : ["", "Saved"];
  Object.assign($("#saved"), { className: kind, textContent: words });
  $("#offline").hidden = !state.offline;
});

for (const button of document.querySelectorAll("[data-go]")) {
  button.onclick = () => {
    const arriving = button.dataset.go === "review" && state.step === "teach" && state.status.model;
    go(button.dataset.go);
    if (arriving) openAt(0);
  };
}

addEventListener("beforeunload", (event) => state.pending && event.preventDefault());

async function poll() {
  if (!document.hidden) await refresh().catch(() => {});
  setTimeout(poll, POLL_MS);
}

const [, step, key] = location.hash.match(/^#(outline|teach|review|export)\/(\w*)$/) ?? [];
await refresh();
go(step ?? "outline");
if (key) open(key);
else await openAt(0);
ask("rescan", {});
poll();
