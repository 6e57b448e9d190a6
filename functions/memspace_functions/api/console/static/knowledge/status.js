// How an artifact and its runs are doing.

import { h } from "../ui/dom.js";
import { badge, count, muted, number } from "../ui/values.js";

export const isOpen = (status) => status === "queued" || status === "syncing";

export const artifactStatus = (artifact) =>
  h(
    "span",
    { class: "chips" },
    badge(artifact.sync_status),
    artifact.stale && badge("stale"),
    artifact.failed_partitions.length > 0 &&
      artifact.sync_status !== "failed" &&
      h(
        "span",
        { class: "badge bad" },
        `${count(artifact.failed_partitions.length, "partition")} failed`,
      ),
  );

export const remarks = (run) =>
  run && [
    run.error &&
      h("p", { class: run.status === "skipped" ? "remark muted" : "remark bad" }, run.error),
    run.warnings.map((warning) => h("p", { class: "remark warn" }, warning)),
  ];

export function runCounts(run) {
  if (run?.status !== "synced") return muted("—");
  const tones = {
    added: "good",
    updated: "busy",
    deleted: "bad",
    dropped: "warn",
    unchanged: "muted",
  };
  const parts = Object.entries(tones).filter(([name]) => run[name]);
  if (!parts.length) return muted("nothing");
  return h(
    "span",
    { class: "counts" },
    parts.map(([name, tone]) => [h("span", { class: tone }, `${number(run[name])} ${name}`), " "]),
  );
}
