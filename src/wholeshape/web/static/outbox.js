// Changes on their way to the server. They go one at a time and in order, and none is given up without the user's word.

import { ask } from "./server.js";
import { state, update } from "./state.js";

const RETRY_MS = 2000;

const waiting = [];
let sending = false;
let retry;

const tell = (changes = {}) => update({ pending: waiting.map(({ words }) => words), ...changes });

/**
 * `words` name the change to the user. `make` is called at its turn, and gives [path, body], or nothing if there is
 * nothing to do. `stored` gets the answer. The promise says whether it was stored.
 */
export function send(words, make, stored = () => {}) {
  const { promise, resolve } = Promise.withResolvers();
  waiting.push({ words, make, stored, resolve, id: crypto.randomUUID() });
  tell();
  flush();
  return promise;
}

async function flush() {
  if (sending) return;
  sending = true;
  clearTimeout(retry);
  while (waiting.length && (await attempt(waiting[0])));
  sending = false;
  if (waiting.length) retry = setTimeout(flush, RETRY_MS);
}

/** The id lets the server tell a change that it has made already, if only its answer was lost. */
async function attempt(change) {
  change.request ??= change.make();
  let [answer, refused] = [null, state.refused];
  if (change.request) {
    const [path, body] = change.request;
    try {
      answer = await ask(`${path}${path.includes("?") ? "&" : "?"}request=${change.id}`, body ?? {});
      change.stored(answer);
    } catch (error) {
      if (!error.refusal) return void tell({ stuck: error.message });
      refused = [...refused, `${change.words}: ${error.message}`];
    }
  }
  waiting.shift();
  change.resolve(Boolean(answer));
  tell({ stuck: null, refused });
  return true;
}

/** Gives up all that could not be stored. */
export function discard() {
  if (state.stuck && !sending) for (const change of waiting.splice(0)) change.resolve(false);
  tell({ stuck: waiting.length ? state.stuck : null, refused: [] });
}
