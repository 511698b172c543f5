// Drawing a box on a picture: by dragging, or by picking two corners.

import { h } from "../dom.js";
import { setBoundingBox, getRelativePoint, createPointPicker } from "./overlay.js";

const MIN_SIDE = 0.01; // of the picture; a shorter drag is a click on one corner

/** `layers` go over the picture. `getBox()` returns null until a box is drawn. */
export function createBoxPicker(onChange = () => {}) {
  const outline = h(".box.named", { hidden: true });
  let [corner, box] = [];
  const getBox = () => (box && Math.min(box[2] - box[0], box[3] - box[1]) >= MIN_SIDE ? box : null);

  function resizeBox([x, y]) {
    if (!corner) return;
    box = [Math.min(x, corner[0]), Math.min(y, corner[1]), Math.max(x, corner[0]), Math.max(y, corner[1])];
    setBoundingBox(outline, box).hidden = false;
    onChange(box);
  }
  function pickCorner(point) {
    corner = corner ? null : point;
    resizeBox(point);
  }
  const label = "Picture. Move with the arrow keys, and press Enter at two opposite corners.";
  const picker = createPointPicker(label, pickCorner, resizeBox);
  picker.addEventListener("pointerup", (event) => {
    resizeBox(getRelativePoint(picker, event));
    if (getBox()) corner = null;
  });
  return { layers: [outline, picker], getBox };
}
