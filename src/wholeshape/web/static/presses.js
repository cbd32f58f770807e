// One gesture is one edit. The second press of a double click lands on whatever the first has put under the pointer.

const DOUBLE_MS = 500; // from one release to the next press
const SLIP = 4; // screen pixels

let released = null;
let repeated = false;

/** Whether the press in hand is the second of a double click. */
export const isRepeat = () => repeated;

const early = { capture: true };

addEventListener(
  "pointerdown",
  (event) => {
    const near = released && Math.hypot(event.clientX - released.clientX, event.clientY - released.clientY) <= SLIP;
    repeated = Boolean(near) && event.button === released.button && event.timeStamp - released.timeStamp < DOUBLE_MS;
  },
  early,
);

addEventListener(
  "pointerup",
  (event) => {
    released = event;
    // The arrow keys are for images again, once a slider has been let go.
    if (event.target.matches?.("input[type=range]")) setTimeout(() => event.target.blur());
  },
  early,
);

addEventListener(
  "click",
  (event) => {
    if (
      !repeated ||
      !event.detail ||
      !event.target.closest("#panel :is(button, label), #unsaved") ||
      event.target.closest("th")
    )
      return;
    event.preventDefault();
    event.stopPropagation();
  },
  early,
);
