// The token. It is kept for this tab only, and never stays in the address bar.

const KEY = "memspace.token";

export const token = () => sessionStorage.getItem(KEY);

export function signIn(value) {
  sessionStorage.setItem(KEY, value);
  dispatchEvent(new CustomEvent("session"));
}

export function signOut(reason) {
  sessionStorage.removeItem(KEY);
  dispatchEvent(new CustomEvent("session", { detail: reason }));
}

function takeFromLink() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given === null) return;
  history.replaceState(null, "", location.pathname);
  signIn(given);
}

takeFromLink();
addEventListener("hashchange", takeFromLink);
