// The lines of the map, what is chosen on it, and its keys.

const bands = document.getElementById("bands");
const tileList = [...bands.querySelectorAll(".tile")];
const tiles = new Map(tileList.map((tile) => [Number(tile.dataset.id), tile]));
// With many faulty links, the lines are drawn behind the tiles so that they do not hide the names.
const isCrowded = index.lines.filter(([, , className]) => className !== "sound").length > 6;
let chosenLines = [];

function drawLines() {
  const origin = bands.getBoundingClientRect();
  const paths = { under: [], over: [] };
  for (const [one, other, className] of [...index.lines, ...chosenLines]) {
    const boxes = [one, other].map((id) => tiles.get(id).getBoundingClientRect());
    const [upper, lower] = boxes.sort((a, b) => a.top - b.top);
    const [x1, x2] = boxes.map((box) => box.left + box.width / 2 - origin.left);
    const [y1, y2] = [upper.bottom - origin.top, lower.top - origin.top];
    // Links within a row, and those of a switch to itself, hang below it.
    const hanging = `M${x1 - 6},${y1}C${x1 - 6},${y1 + 18} ${x2 + 6},${y1 + 18} ${x2 + 6},${y1}`;
    const path = document.createElementNS(bands.firstChild.namespaceURI, "path");
    path.setAttribute("d", y2 < y1 ? hanging : `M${x1},${y1}L${x2},${y2}`);
    path.setAttribute("class", className);
    const isBehind = /sound|bundle/.test(className) || (isCrowded && !className.includes("chosen"));
    paths[isBehind ? "under" : "over"].push(path);
  }
  for (const [id, layer] of Object.entries(paths)) document.getElementById(id).replaceChildren(...layer);
}

// Highlights some devices and links. A link is two device numbers, and whether it is missing.
function singleOut(chosen, links = []) {
  const tilesOf = (ids) => new Set(ids.flatMap((id) => devices[id].tiles));
  const own = tilesOf(chosen.map(({ id }) => id));
  const drawn = links.filter(([one, other]) => tiles.has(one) && tiles.has(other));
  const near = new Set(drawn.flatMap(([one, other]) => [one, other]));
  tiles.forEach((tile, id) => {
    tile.classList.toggle("chosen", own.has(id));
    tile.classList.toggle("near", near.has(id));
  });
  bands.classList.toggle("focused", own.size > 0);
  const className = drawn.length > 8 ? "chosen bundle" : "chosen";
  chosenLines = drawn.map(([one, other, isMissing]) => [one, other, className + (isMissing ? " missing" : "")]);
  drawLines();
}

function revealChosen() {
  const chosen = [...bands.querySelectorAll(".tile.chosen")];
  for (const tile of [chosen[0], chosen[chosen.length - 1]].filter(Boolean)) {
    tile.scrollIntoView({ block: "nearest" });
  }
}

// The nearest tile of the next row, upwards or downwards.
function tileBeyond(tile, direction) {
  const from = tile.getBoundingClientRect();
  const distances = tileList.map((other) => {
    const box = other.getBoundingClientRect();
    const rise = (box.top - from.top) * direction;
    return rise > from.height / 2 ? rise * 100 + Math.abs(box.left - from.left) : Infinity;
  });
  const least = distances.reduce((a, b) => Math.min(a, b));
  return least < Infinity ? tileList[distances.indexOf(least)] : undefined;
}

// The map is one stop of the Tab key, and the arrows move within it.
bands.addEventListener("keydown", (event) => {
  const at = tileList.indexOf(event.target);
  const move = {
    ArrowLeft: () => tileList[at - 1],
    ArrowRight: () => tileList[at + 1],
    ArrowUp: () => tileBeyond(event.target, -1),
    ArrowDown: () => tileBeyond(event.target, 1),
  }[event.key];
  if (!move || event.altKey) return;
  event.preventDefault();
  (move() || event.target).focus();
});
bands.addEventListener("focusin", (event) => {
  for (const tile of bands.querySelectorAll('[tabindex="0"]')) tile.tabIndex = -1;
  event.target.tabIndex = 0;
});
if (tileList.length > 0) (bands.querySelector(".tile.critical") || tileList[0]).tabIndex = 0;
new ResizeObserver(drawLines).observe(bands);

