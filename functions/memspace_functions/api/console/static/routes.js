// Which page an address shows. A page's module is fetched when it is first needed.

const ROUTES = [
  ["", "spaces"],
  ["nodes", "nodes"],
  ["spaces/:space/files", "files"],
  ["spaces/:space/files/:id", "artifact"],
  ["spaces/:space/live", "live"],
  ["spaces/:space/live/new", "new-live"],
  ["spaces/:space/live/:id", "artifact"],
  ["spaces/:space/search", "search"],
  ["spaces/:space/review", "review"],
  ["spaces/:space/memories", "memories"],
  ["spaces/:space/people", "people"],
  ["spaces/:space/people/:id", "person"],
  ["spaces/:space/jobs", "jobs"],
  ["spaces/:space/settings", "settings"],
];

export const link = (...segments) => `#/${segments.map(encodeURIComponent).join("/")}`;

export const artifactLink = (space, artifact) =>
  space.link(artifact.origin === "FILE" ? "files" : "live", artifact.artifact_id);

export function go(address) {
  if (location.hash === address) reload();
  else location.hash = address;
}

export const reload = () => dispatchEvent(new HashChangeEvent("hashchange"));

/** The page's name, its section of the menu, and the ids in the address. Null if there is none. */
export function current() {
  const given = location.hash.replace(/^#\/?/, "").split("/");
  for (const [pattern, page] of ROUTES) {
    const wanted = pattern.split("/");
    const fits = (part, at) => (part.startsWith(":") ? given[at] : part === given[at]);
    if (wanted.length !== given.length || !wanted.every(fits)) continue;
    try {
      const [spaceId, id] = [given[1], given[3]].map((part) => part && decodeURIComponent(part));
      return { page, section: given[2] ?? given[0], spaceId, id };
    } catch {
      return null; // A broken percent escape.
    }
  }
  return null;
}
