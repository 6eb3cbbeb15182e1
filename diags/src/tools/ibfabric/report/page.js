// The search and the side panel. Text from the fabric only ever becomes a text node.
"use strict";

const MAX_RESULTS = 50;
const nodes = JSON.parse(document.getElementById("index").textContent);
const search = document.getElementById("search");
const panel = document.getElementById("panel");
const chosenLinks = document.getElementById("chosen-links");
const tiles = new Map(
  [...document.querySelectorAll(".tile")].map((tile) => [Number(tile.dataset.node), tile]),
);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function button(id) {
  const made = element("button", "", nodes[id].name || nodes[id].guid);
  made.dataset.node = id;
  return made;
}

function addresses(node) {
  return node.addresses.map(([guid, lid, count]) => {
    const lids = count > 1 ? `LIDs ${lid}-${lid + count - 1}` : `LID ${lid ?? "none"}`;
    return element("div", "guid", `${lids}, port ${guid}`);
  });
}

function highlight(className, ids) {
  const wanted = new Set(ids.flatMap((id) => nodes[id].tiles));
  tiles.forEach((tile, id) => tile.classList.toggle(className, wanted.has(id)));
}

// From the bottom of the upper tile to the top of the lower one, as the map's own links go.
function endsOfLink(...ids) {
  const boxes = ids.map((id) => tiles.get(id).querySelector("rect").getBBox());
  const [upper, lower] = boxes.sort((a, b) => a.y - b.y);
  return [upper.x + upper.width / 2, upper.y + upper.height, lower.x + lower.width / 2, lower.y];
}

function drawLinks(id, peers) {
  const lines = peers.map((peer) => {
    const line = document.createElementNS(chosenLinks.namespaceURI, "line");
    const ends = endsOfLink(id, peer);
    ["x1", "y1", "x2", "y2"].forEach((name, index) => line.setAttribute(name, ends[index]));
    return line;
  });
  chosenLinks.replaceChildren(...lines);
  highlight("neighbour", peers);
}

function portRow([number, peer, link, mark, kind]) {
  const far = peer ? [button(peer[0]), ` port ${peer[1]}`] : ["no peer"];
  const badge = kind ? [" ", element("span", `badge ${mark}`, kind)] : [];
  const cells = [[String(number)], [...far, ...badge], [link]];
  return element("tr", "", ...cells.map((cell) => element("td", "", ...cell)));
}

function choose(id) {
  const node = nodes[id];
  panel.replaceChildren(
    element("h2", "", node.name),
    element("div", "quiet", [node.kind, node.description].filter(Boolean).join(", ")),
    element("div", "guid", `node ${node.guid}`),
    ...addresses(node),
    element("table", "", ...node.ports.map(portRow)),
  );
  highlight("chosen", [id]);
  const peers = node.ports.flatMap(([, peer]) => (peer && tiles.has(peer[0]) ? [peer[0]] : []));
  drawLinks(id, tiles.has(id) ? [...new Set(peers)] : []);
}

// How well a node matches: 2 exactly, 1 in part, 0 not at all. A GUID may lack 0x or have colons.
function score(node, query) {
  const number = /^(\d+|0x[\da-f]{1,4})$/.test(query) ? Number(query) : NaN;
  const hex = query.replace(/^0x|:/g, "");
  const names = [node.name, node.description ?? ""].map((name) => name.toLowerCase());
  const guids = [node.guid, ...node.addresses.map(([guid]) => guid)];
  const hasLid = node.addresses.some(([, lid, count]) => number >= lid && number < lid + count);
  if (hasLid || names.some((name) => name === query || name.startsWith(`${query} `))) return 2;
  if (guids.some((guid) => hex.length > 4 && guid.replace(/^0x0*/, "") === hex.replace(/^0*/, ""))) return 2;
  if (names.some((name) => name.includes(query))) return 1;
  return guids.some((guid) => hex.length >= 4 && guid.includes(hex)) ? 1 : 0;
}

function find() {
  const query = search.value.trim().toLowerCase();
  const scores = nodes.map((node) => (query ? score(node, query) : 0));
  const found = [2, 1].flatMap((best) => [...nodes.keys()].filter((id) => scores[id] === best));
  const isClear = found.length === 1 || scores[found[0]] > scores[found[1]];
  if (isClear) return choose(found[0]);
  const count = query ? `${found.length} nodes match` : "Search, or click a node, to see its ports.";
  const result = (id) => element("p", "result", button(id), ...addresses(nodes[id]));
  panel.replaceChildren(element("p", "quiet", count), ...found.slice(0, MAX_RESULTS).map(result));
  highlight("chosen", found);
  drawLinks(null, []);
}

// The address may end in a search, so that a link can point at one node.
function searchFromAddress() {
  search.value = new URLSearchParams(location.hash.slice(1)).get("q") ?? search.value;
  find();
}

search.addEventListener("input", find);
window.addEventListener("hashchange", searchFromAddress);
document.addEventListener("click", (event) => {
  const target = event.target.closest("[data-node]");
  if (target) choose(Number(target.dataset.node));
});
searchFromAddress();
