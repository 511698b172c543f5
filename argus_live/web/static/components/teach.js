// Teaching a name: from photos, or from a box drawn on the live picture.

import { sendPost, ApiError } from "../api.js";
import { setChildren, h, createIcon, showToast } from "../dom.js";
import { publish } from "../event_stream.js";
import { createBoxPicker } from "./box_picker.js";
import { toIsoString } from "../format.js";
import { askChoice, openDialog, createField, createForm, createInput, createSubmitButton } from "./forms.js";
import { setAspectRatio } from "./overlay.js";

export const createNameField = (label = "Name", value) =>
  createField(label, createInput("name", { required: true, maxlength: 60, placeholder: "my keys", value }));

function announceEnrollment(enrollment) {
  showToast(`Argus now knows “${enrollment.name}”.`);
  if (enrollment.warning) showToast(enrollment.warning, "problem");
  publish("things");
}

/** Post an enrollment. If the object already has a taught name, prompt for an alias or a replacement. */
export async function teachObject(path, body) {
  try {
    announceEnrollment(await sendPost(path, body));
  } catch (error) {
    if (error.status !== 409) throw error;
    const { object, name } = error.fields;
    const question = `Is “${body.name}” another name for it, or a replacement?`;
    const choice = await askChoice(`That is already “${name}”`, [question], ["Replace", "Another name"], "primary");
    if (!choice) throw new ApiError("Nothing was changed.");
    if (choice === "Replace")
      return announceEnrollment(await sendPost(`objects/${object}/teach`, { name: body.name, replace: true }));
    await sendPost("names/alias", { name, to: body.name });
    announceEnrollment({ name: body.name });
  }
}

export function teachFromPhotos() {
  const photos = createInput("photos", { type: "file", accept: "image/*,.heic", multiple: true, required: true });
  const dropTarget = h(".drop-target", createIcon("photo"), h("span", "Choose photos, or drop them here"));
  const hint = "One or two ordinary photos are enough. The name also applies to what was seen before.";
  const photoField = createField("Photos", photos, hint);
  photoField.classList.add("chooser");
  photos.after(dropTarget);
  openDialog("Teach a thing", (close, signal) => {
    photos.addEventListener(
      "change",
      () =>
        photos.files.length &&
        setChildren(
          dropTarget,
          [...photos.files].map((file) => createPhotoPreview(file, signal)),
        ),
    );
    const submitPhotos = async () => {
      announceEnrollment(await sendPost("teach", new FormData(photos.form)));
      close();
    };
    return createForm(submitPhotos, createNameField(), photoField, h(".row.end", createSubmitButton("Teach")));
  });
}

/** The photo, or its name where the browser cannot show it, as with HEIC. */
function createPhotoPreview(file, signal) {
  const image = h("img", { src: URL.createObjectURL(file), alt: file.name });
  signal.addEventListener("abort", () => URL.revokeObjectURL(image.src));
  return image;
}

/** Open a snapshot of `liveCanvas`, in which the user draws the object's bounding box. */
export function teachFromPicture(source, liveCanvas, time) {
  const snapshot = h("canvas", { width: liveCanvas.width, height: liveCanvas.height });
  snapshot.getContext("2d").drawImage(liveCanvas, 0, 0);
  const picker = createBoxPicker();
  const frame = h(".picture", snapshot, picker.layers);
  setAspectRatio(frame, liveCanvas.width, liveCanvas.height);

  openDialog(
    "Draw a box round the thing",
    (close) =>
      createForm(
        async ({ name }) => {
          const box = picker.getBox();
          if (!box) throw new ApiError("Drag across the thing in the picture first.");
          await teachObject("teach/box", { name, source, box, time: toIsoString(time) });
          close();
        },
        h(".screen", frame),
        h(".inline", createNameField(), createSubmitButton("Teach")),
      ),
    "wide",
  );
}
