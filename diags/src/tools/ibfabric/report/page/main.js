// The address says what is shown: #q=TEXT, #node=KEY&port=N, or #finding=N&place=N. Any other is an anchor.

const search = document.getElementById("search");
const panel = document.getElementById("panel");
// A run of typing is one step of the history.
let isTyping = false;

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
  const hadFocus = panel.contains(document.activeElement);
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
  isTyping = false;
  render();
  const anchor = document.getElementById(location.hash.slice(1));
  if (!anchor) return revealChosen();
  for (let fold = anchor.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  anchor.scrollIntoView();
}

function type() {
  const address = `#${new URLSearchParams({ q: search.value })}`;
  history[isTyping ? "replaceState" : "pushState"](null, "", address);
  isTyping = true;
  render();
}

function saveWorkList() {
  const file = URL.createObjectURL(new Blob([index.csv], { type: "text/csv" }));
  Object.assign(link(file), { download: "work-list.csv" }).click();
}

search.addEventListener("input", type);
search.addEventListener("keydown", (event) => {
  const first = panel.querySelector(".close + .count + .result a");
  if (event.key !== "Enter") return;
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
document.addEventListener("click", ({ target }) => {
  if (target.id === "save-work") saveWorkList();
  if (target.id === "print-work") {
    document.body.classList.add("only-work");
    window.print();
  }
  // Links, folds and commands have their own use for a click, and one that ends a selection is for copying.
  const isPlainClick = !target.closest("summary, code, a:not(.show)") && String(getSelection()) === "";
  const address = isPlainClick && target.closest("[data-address]");
  if (!address) return;
  if (location.hash === address.dataset.address) revealChosen();
  location.hash = address.dataset.address;
});
window.addEventListener("hashchange", follow);

// Paper cannot be unfolded.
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
