import { get, path, post } from "../api.js";
import { remarks } from "../knowledge/status.js";
import { h } from "../ui/dom.js";
import { action, select } from "../ui/forms.js";
import { page, toolbar } from "../ui/layout.js";
import { Listing } from "../ui/listing.js";
import { empty } from "../ui/states.js";
import { ago, badge, chips, mono, muted, number, words } from "../ui/values.js";

const STATUSES = ["queued", "running", "done", "failed"];

export function render({ space }) {
  const status = select([["", "Any status"], ...STATUSES.map((each) => [each, each])], {
    "aria-label": "Status",
    onchange: () => listing.restart(),
  });
  const retry = (job) => post(space.url + path`/jobs/${job.job_id}/retry`).then(listing.refresh);
  const listing = new Listing({
    label: "Jobs",
    fetch: (paging) => get(`${space.url}/jobs`, { ...paging, status: status.value }),
    busy: (job) => job.status === "queued" || job.status === "running",
    empty: () => empty(status.value ? `No job is ${status.value}` : "No jobs yet"),
    columns: {
      Job: (job) => [
        h("span", { class: "name" }, words(job.kind)),
        h("p", { class: "muted" }, mono(job.job_id)),
        remarks(job),
      ],
      Status: (job) =>
        h(
          "span",
          { class: "line" },
          badge(job.status),
          job.status === "failed" && action("Retry", () => retry(job), { class: "small" }),
        ),
      Progress: progress,
      Attempts: (job) => number(job.attempts),
      Started: (job) => ago(job.created_at),
    },
  });
  return page(
    { title: "Jobs", about: "The work that this space does in the background." },
    toolbar(status),
    listing.element,
  );
}

function progress({ counts, progress: { done, total } }) {
  const made = Object.entries(counts).filter(([, value]) => value);
  if (made.length) return chips(Object.fromEntries(made));
  return total ? `${number(done)} of ${number(total)}` : muted("—");
}
