// An artifact's runs, and the keys that each one changed.

import { get, path } from "../api.js";
import { inspect } from "../ui/dialogs.js";
import { button } from "../ui/dom.js";
import { Listing } from "../ui/listing.js";
import { empty } from "../ui/states.js";
import { ago, badge, chips, mono, number } from "../ui/values.js";
import { isOpen, remarks, runCounts } from "./status.js";

export function runs(url, isLive) {
  const changed = (run) => run.added + run.updated + run.deleted > 0;
  const columns = {
    Run: (run) => [mono(run.execution_id ?? run.run_id), " ", chips(run.partition), remarks(run)],
    Status: (run) => badge(run.status),
    [isLive ? "Records" : "Chunks"]: runCounts,
    Embedded: (run) => number(run.embedded),
    Started: (run) => ago(run.created_at),
  };
  if (isLive) {
    columns.Changes = (run) =>
      changed(run) && button("What changed", () => showChanges(url, run), { class: "small" });
  }
  return new Listing({
    label: "Runs",
    fetch: (paging) => get(`${url}/runs`, paging),
    busy: (run) => isOpen(run.status),
    empty: () => empty("No runs", "A run shows here when data arrives, and is kept for 30 days."),
    columns,
  });
}

function showChanges(url, run) {
  const changes = new Listing({
    label: "Changes",
    fetch: (paging) => get(url + path`/runs/${run.run_id}/changes`, paging),
    empty: () => empty("No keys are listed", "This run changed no record that has a key."),
    columns: {
      Change: (each) => badge(each.change),
      Key: (each) => [mono(each.primary_key), " ", chips(each.partition)],
    },
  });
  inspect(`What ${run.execution_id ?? run.run_id} changed`, changes.element);
}
