// Zoom and pan: where the image lies on the screen.

import { $ } from "./dom.js";
import { state, watch } from "./state.js";

const PADDING = 16;
const CLOSEST = 40; // screen pixels to one of the image's
const CRISP_FROM = 5; // from this zoom on, pixels are drawn as squares
const REST_MS = 150;

const canvas = $("#canvas");
export const view = { x: 0, y: 0, zoom: 1 };
let fitted = true;
let framed = null;
let drawn = { ...view };
let resting;

/** A thousand outlines take several frames to draw, so until the view rests, the last drawing is only moved. */
function place(x, y, zoom) {
  Object.assign(view, { x, y, zoom });
  const scale = zoom / drawn.zoom;
  $("#drawing").style.transform = `translate(${x - scale * drawn.x}px, ${y - scale * drawn.y}px) scale(${scale})`;
  $("#zoom-fit").textContent = `${Math.round(100 * zoom)}%`;
  clearTimeout(resting);
  resting = setTimeout(draw, REST_MS);
}

function draw() {
  const { x, y, zoom } = (drawn = { ...view });
  $("#drawing").style.transform = "";
  $("#world").setAttribute("transform", `translate(${x} ${y}) scale(${zoom})`);
  canvas.style.setProperty("--pixel", 1 / zoom);
  canvas.classList.toggle("crisp", zoom >= CRISP_FROM);
  for (const hatch of canvas.querySelectorAll("pattern")) {
    hatch.setAttribute("patternTransform", `rotate(45) scale(${1 / zoom})`);
  }
}

function fittingZoom() {
  const { width, height } = state.image;
  return Math.max(
    1e-3,
    Math.min((canvas.clientWidth - 2 * PADDING) / width, (canvas.clientHeight - 2 * PADDING) / height),
  );
}

export function fit() {
  if (!state.image) return;
  const [{ width, height }, zoom] = [state.image, fittingZoom()];
  place((canvas.clientWidth - zoom * width) / 2, (canvas.clientHeight - zoom * height) / 2, zoom);
  draw();
  fitted = true;
}

export function pan(across, down) {
  place(view.x + across, view.y + down, view.zoom);
  fitted = false;
}

export function zoomBy(factor, [x, y] = [canvas.clientWidth / 2, canvas.clientHeight / 2]) {
  if (!state.image) return;
  const zoom = Math.max(fittingZoom() / 2, Math.min(view.zoom * factor, Math.max(CLOSEST, fittingZoom())));
  place(x - ((x - view.x) * zoom) / view.zoom, y - ((y - view.y) * zoom) / view.zoom, zoom);
  fitted = false;
}

export function onCanvas(event) {
  const { left, top } = canvas.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

/** The image's (x, y) under a place on the canvas. Pixel centres lie on whole numbers, as in the library. */
export const onImage = ([x, y]) => [(x - view.x) / view.zoom - 0.5, (y - view.y) / view.zoom - 0.5];

/** The part of the image in sight: top, left, bottom, right. */
export const inSight = () =>
  [...onImage([0, 0]).reverse(), ...onImage([canvas.clientWidth, canvas.clientHeight]).reverse()].map(Math.round);

/** Brings an object into sight, if none of it is. */
function reveal([top, left, bottom, right]) {
  const sight = inSight();
  if (bottom > sight[0] && right > sight[1] && top < sight[2] && left < sight[3]) return;
  const [x, y] = onImage([canvas.clientWidth / 2, canvas.clientHeight / 2]);
  pan((x - (left + right) / 2) * view.zoom, (y - (top + bottom) / 2) * view.zoom);
}

// The frames of one film keep the same view.
watch(["image"], () => {
  if (!state.image) return;
  const { file, width, height } = state.image;
  if (framed !== `${file} ${width} ${height}`) fit();
  framed = `${file} ${width} ${height}`;
});

watch(["selected"], () => {
  const object = state.image?.objects.find(({ key }) => key === state.selected[0]);
  if (object) reveal(object.box);
});

new ResizeObserver(() => fitted && fit()).observe(canvas);

canvas.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    const pinching = event.ctrlKey; // a touchpad's pinch comes as small steps of the wheel
    zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : pinching ? 0.01 : 0.002)), onCanvas(event));
  },
  { passive: false },
);
$("#zoom-in").onclick = () => zoomBy(1.5);
$("#zoom-out").onclick = () => zoomBy(1 / 1.5);
$("#zoom-fit").onclick = fit;
