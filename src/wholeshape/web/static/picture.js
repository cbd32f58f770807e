// The image, with its objects over it: tinted where they show, and hatched where they are hidden.

import { layersQuery } from "./display.js";
import { $, sentence, svg } from "./dom.js";
import { colourOf, doubtful, linked, reviewing, shown, state, suggesting, watch } from "./state.js";

const MOST_TAGS = 200; // more would slow the drawing
const TAG_ROOM = 2; // a tag shows once its object is this many of its widths across on the screen

const hatchName = (colour) => `hatch${colour.slice(1)}`;

watch(["status"], () => {
  const hatch = (colour) =>
    svg(
      "pattern",
      { id: hatchName(colour), width: 7, height: 7, patternUnits: "userSpaceOnUse" },
      svg("rect", { width: 7, height: 7, fill: "#000", "fill-opacity": 0.14 }),
      svg("rect", { width: 1.4, height: 7, fill: colour }),
    );
  if (!$("pattern")) $("defs").append(...state.status.palette.map(hatch));
});

watch(["image", "display"], () => {
  const { image } = state;
  const picture = $("#picture");
  const href = image ? `api/images/${image.key}/picture?version=${image.stamp}${layersQuery()}` : null;
  if (href === picture.getAttribute("href")) return;
  // A new element, or the last image would stay under this one's outlines while it loads.
  const size = { width: image?.width, height: image?.height };
  picture.replaceWith(svg("image", { id: "picture", preserveAspectRatio: "none", href, ...size }));
});

watch(["image", "problem", "current", "stale"], () => {
  const notice = $("#notice");
  notice.hidden = Boolean(state.image) && !state.stale;
  notice.className = state.problem ? "problem" : "waiting";
  const busy = suggesting() && state.status.model ? "Finding the objects…" : "Opening…";
  $("b", notice).textContent = state.problem ? "This image cannot be shown" : busy;
  $("p", notice).textContent = sentence(state.problem ?? "");
});

function part(object, kind, ...children) {
  const peeled = object.layer < state.peel;
  const attributes = { class: `${kind}${peeled ? " peeled" : ""}`, "--colour": colourOf(object) };
  return linked(svg("g", attributes, ...children), [object.key]);
}

const seen = (object) =>
  part(
    object,
    object.own || reviewing() ? "seen" : "seen suggested",
    svg("path", { class: "halo", d: object.visible }),
    svg("path", { d: object.visible }),
  );

/** Once all that lay over an object is peeled away, its hidden part is filled in like the rest. */
function hidden(object) {
  const bared = state.peel > 0 && object.layer === state.peel;
  const fill = bared ? colourOf(object) : `url(#${hatchName(colourOf(object))})`;
  return part(object, bared ? "unseen bared" : "unseen", svg("path", { d: object.hidden, fill }));
}

function tag(object, unsure) {
  const text = [object.number, object.own && "✓", unsure && "?"].filter(Boolean).join(" ");
  const width = 10 + 7 * text.length;
  const pill = svg("rect", { x: -width / 2, y: -8, width, height: 16, rx: 8 });
  const [[x, y], [top, left, bottom, right]] = [object.tag, object.box];
  const room = Math.hypot(bottom - top, right - left) / (TAG_ROOM * width);
  return part(
    object,
    unsure ? "tag unsure" : "tag",
    svg("g", { "--x": `${x + 0.5}px`, "--y": `${y + 0.5}px`, "--room": room }, pill, svg("text", {}, text)),
  );
}

watch(["image", "minScore", "peel", "step", "classes"], () => {
  // The smaller lie on top, so that one inside another can still be picked.
  const objects = shown().toSorted((a, b) => b.row.whole_area - a.row.whole_area);
  const left = objects.filter(({ layer }) => layer >= state.peel);
  const unsure = doubtful();
  const tagged = reviewing() && left.length <= MOST_TAGS ? left.filter((object) => !unsure.includes(object)) : [];
  // A doubtful result under the score is not counted, and is shown only so that it can be ruled on.
  const asked = unsure.filter(({ number }) => !number).map((o) => part(o, "asked", svg("path", { d: o.visible })));
  $("#shapes").replaceChildren(
    ...asked,
    ...objects.map(seen),
    ...left.filter((object) => object.hidden).map(hidden),
    ...tagged.map((object) => tag(object, false)),
    ...unsure.map((object) => tag(object, true)),
  );
});
