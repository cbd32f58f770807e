// The second step's panel, and the progress that shows in the header from any step.

import { command } from "./actions.js";
import { $, counted, html, sentence } from "./dom.js";
import { ENOUGH, outlineCount } from "./outline.js";
import { state, watch } from "./state.js";

function setProgress(bar, done, total) {
  if (total) bar.value = done / total;
  else bar.removeAttribute("value");
}

function advice({ teaching, model }, count) {
  if (teaching) return "You can go on working meanwhile, or close this tab. New edits go into the next teaching.";
  if (!count) return "Outline some objects first.";
  if (count < ENOUGH)
    return `It can start from ${counted(count, "outline")}, but ${ENOUGH} to 50 give a far better model.`;
  if (model?.draft)
    return "The suggestions so far are from a quick draft. This makes the full model, in a few minutes.";
  return model ? "Teaching again takes in your corrections." : "This takes a few minutes, and you can go on working.";
}

watch(["status"], () => {
  const { status } = state;
  const { teaching, model, error } = status;
  const count = outlineCount();
  const figures = [
    [count, "outline"],
    [status.outlined, "image"],
  ].map(([n, noun]) => [n, n === 1 ? noun : `${noun}s`]);
  figures.push([status.finished, "finished"]);
  $("#examples").replaceChildren(
    ...figures.map(([value, name]) => html("div", {}, html("b", {}, String(value)), name)),
  );
  Object.assign($("#teach"), {
    hidden: Boolean(teaching),
    disabled: !count,
    textContent: model && !model.draft ? "Teach again" : "Teach",
  });
  $("#teach").classList.toggle("primary", !model || model.draft);
  $("#teach-note").textContent = advice(status, count);
  Object.assign($("#teach-error"), { hidden: !error, textContent: sentence(error ?? "") });

  $("#teaching").hidden = !teaching;
  if (teaching) {
    $("#task").textContent = teaching.task;
    $("#task-share").textContent = teaching.total ? `${Math.floor((100 * teaching.done) / teaching.total)}%` : "";
    setProgress($("#teaching progress"), teaching.done, teaching.total);
  } else {
    Object.assign($("#cancel"), { disabled: false, textContent: "Cancel" });
  }

  $("#report-section").hidden = !model || Boolean(teaching);
  const lines = (model?.report ?? []).flatMap(([heading, text]) => [html("dt", {}, heading), html("dd", {}, text)]);
  $("#report").replaceChildren(...lines);
});

watch(["status"], () => {
  const { teaching, learning, model, loading, error, images } = state.status;
  const searching = model && !error && model.searched < images;
  $("#activity").hidden = !(teaching || learning || searching || loading);
  const doing = [teaching && "Teaching", loading && "Loading", learning && "Learning", "Finding objects"];
  $("#activity span").textContent = doing.find(Boolean);
  setProgress(
    $("#activity progress"),
    ...(teaching ? [teaching.done, teaching.total] : [model?.searched, model && !learning && images]),
  );
});

$("#teach").onclick = () => command("teach");
$("#cancel").onclick = ({ target }) => {
  Object.assign(target, { disabled: true, textContent: "Stopping…" });
  command("cancel");
};
