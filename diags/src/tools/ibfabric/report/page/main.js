// The URL fragment selects what is shown: #q=TEXT, #node=KEY&port=N, or #finding=N&place=N. Any
// other fragment is an ordinary anchor.

const search = document.getElementById("search");
const panel = document.getElementById("panel");
// Each search is one entry in the browser's history. This holds its text while it is being typed.
let beingTyped = null;
let wasDeleting = false;
// Whether the keyboard has chosen what the panel is about to show.
let wantsFocus = false;

// The search box's text and the panel's content for the address.
function route() {
  const address = new URLSearchParams(location.hash.slice(1));
  const device = devicesByKey.get(address.get("node"));
  const finding = findings[parseInt(address.get("finding"), 10)];
  const query = address.get("q") || "";
  if (finding) return ["", showFinding(finding, finding.places[parseInt(address.get("place"), 10)])];
  if (device) {
    const port = portOf(device.id, Number(address.get("port")));
    if (port) return [`${device.label} port ${port.number}`, showPort(port)];
    return [device.host ? device.host.name : device.label, showDevice(device)];
  }
  if (query.trim()) return [query, showSearch(query)];
  singleOut([]);
  return [query, null];
}

function render() {
  const hadFocus = wantsFocus || panel.contains(document.activeElement);
  wantsFocus = false;
  const [text, content] = route();
  if (search.value !== text) search.value = text;
  const close = Object.assign(link("#q=", "Close"), { className: "close screen" });
  const hint = element("p.quiet", "Search, or choose a tile or a finding. The / key leads here.");
  panel.replaceChildren(content ? element("div", close, content) : hint);
  panel.classList.toggle("open", Boolean(content));
  panel.scrollTop = 0;
  if (hadFocus) panel.focus({ preventScroll: true });
}

function follow() {
  beingTyped = null;
  render();
  const anchor = document.getElementById(location.hash.slice(1));
  if (!anchor) return revealChosen();
  for (let fold = anchor.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  anchor.scrollIntoView();
}

function type() {
  const address = `#${new URLSearchParams({ q: search.value })}`;
  // Typing over a search, or starting to delete it, begins the next one.
  const isDeleting = beingTyped !== null && beingTyped.startsWith(search.value);
  const isSameSearch = beingTyped !== null && (isDeleting ? wasDeleting : search.value.startsWith(beingTyped));
  history[isSameSearch ? "replaceState" : "pushState"](null, "", address);
  [beingTyped, wasDeleting] = [search.value, isDeleting];
  render();
}

function saveWorkList() {
  const file = URL.createObjectURL(new Blob([index.csv], { type: "text/csv" }));
  Object.assign(link(file), { download: "work-list.csv" }).click();
}

search.addEventListener("input", type);
search.addEventListener("blur", () => (beingTyped = null));
search.addEventListener("keydown", (event) => {
  const first = panel.querySelector(".close + .count + .result a");
  if (event.key !== "Enter") return;
  beingTyped = null;
  if (first) first.click();
  else revealChosen();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") location.hash = "q=";
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
  search.select();
});
document.addEventListener("click", ({ target, detail }) => {
  if (target.id === "save-work") saveWorkList();
  if (target.id === "print-work") {
    document.body.classList.add("only-work");
    window.print();
  }
  const choice = target.closest("a.tile, a.show");
  if (!choice) return;
  // A click that counts no presses of the mouse came from the keyboard.
  wantsFocus = detail === 0;
  if (location.hash === choice.hash) follow();
});
window.addEventListener("hashchange", follow);

// Open every collapsed section for printing, and close them again afterwards.
let unfolded = [];
window.addEventListener("beforeprint", () => {
  for (const more of panel.querySelectorAll(".more")) more.click();
  unfolded = [...document.querySelectorAll("details:not([open])")];
  for (const fold of unfolded) fold.open = true;
});
window.addEventListener("afterprint", () => {
  for (const fold of unfolded) fold.open = false;
  document.body.classList.remove("only-work");
});
follow();
