import { get } from "../api.js";
import { dropZone } from "../knowledge/drop-zone.js";
import { artifactStatus, isOpen, remarks } from "../knowledge/status.js";
import { Uploads } from "../knowledge/uploads.js";
import { artifactLink } from "../routes.js";
import { h } from "../ui/dom.js";
import { select } from "../ui/forms.js";
import { page, toolbar } from "../ui/layout.js";
import { Listing } from "../ui/listing.js";
import { empty } from "../ui/states.js";
import { ago, muted, number, words } from "../ui/values.js";

const STATUSES = ["synced", "queued", "syncing", "failed", "skipped", "never_synced"];
// The bucket's event comes a moment after the upload, and until then nothing looks busy.
const EVENT_MS = 30_000;

export function render({ space }) {
  let watchUntil = 0;
  const onchange = () => listing.restart();
  const prefix = h("input", {
    type: "search",
    "aria-label": "Name starts with",
    placeholder: "Name starts with…",
    onchange,
  });
  const status = select([["", "Any status"], ...STATUSES.map((each) => [each, words(each)])], {
    "aria-label": "Status",
    onchange,
  });
  const listing = new Listing({
    label: "Files",
    fetch: (paging) =>
      get(`${space.url}/artifacts`, {
        ...paging,
        origin: "FILE",
        name_prefix: prefix.value,
        sync_status: status.value,
      }),
    busy: (file) => isOpen(file.sync_status) || Date.now() < watchUntil,
    empty: () =>
      prefix.value || status.value
        ? empty("No file matches")
        : empty("No files yet", [
            "Drop some above, or sync a folder to the bucket under ",
            h("code", {}, `uploads/${space.memory_space_id}/`),
          ]),
    columns: {
      Name: (file) => [
        h("a", { class: "name", href: artifactLink(space, file) }, file.name),
        remarks(file.last_sync),
      ],
      Status: artifactStatus,
      Chunks: ({ last_sync: run }) =>
        run?.status === "synced" ? number(run.added + run.updated + run.unchanged) : muted("—"),
      Synced: (file) => ago(file.synced_at),
    },
  });
  const uploads = new Uploads(space, () => {
    const watching = Date.now() < watchUntil;
    watchUntil = Date.now() + EVENT_MS;
    if (!watching) listing.refresh();
  });
  return page(
    { title: "Files", about: "Documents that agents can search and cite." },
    dropZone((files) => uploads.add(files)),
    uploads.element,
    toolbar(prefix, status),
    listing.element,
  );
}
