// Talking to the server. Addresses are relative, so each carries the token in the page's own.

import { $, sentence } from "./dom.js";
import { update } from "./state.js";

const TOAST_MS = 7000;

export async function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, body === undefined ? {} : post).catch(() => null);
  const offline = !response || response.status === 403; // a restarted server has a new token
  update({ offline });
  if (offline) throw new Error("The server cannot be reached.");
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  const refusal = response.status < 500; // it would be refused again, whereas a full disk may pass
  throw Object.assign(new Error(answer.detail ?? "wholeshape failed; the terminal says why."), { refusal });
}

export const ask = async (path, body) => (await request(path, body)).json();

let fading;

export function complain(error) {
  const toast = $("#toast");
  toast.textContent = sentence(error.message);
  toast.hidden = false;
  clearTimeout(fading);
  fading = setTimeout(() => (toast.hidden = true), TOAST_MS);
}
