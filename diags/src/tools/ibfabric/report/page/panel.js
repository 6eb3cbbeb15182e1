// What the panel shows. Text from the fabric only ever becomes a text node.

const FIRST_RESULTS = 200;
const FIRST_ITEMS = 8;
const isAllChecked = !document.getElementById("unchecked");

// `name` is a tag with optional classes, such as "div.note". False or empty children are left out.
function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}

function link(address, ...children) {
  return Object.assign(element("a", children), { href: address, draggable: false });
}

function endLink(device, port) {
  return link(addressOf(device), element("bdi", device.label), port ? ` port ${port}` : "");
}

function table(headings, rows) {
  const head = element("thead", element("tr", headings.map((heading) => element("th", heading))));
  return element("table", head, element("tbody", rows));
}

// The first few, and a button for the rest.
function firstFew(items, limit, show) {
  const more = element("button.more", `Show all ${items.length}`);
  more.addEventListener("click", () => more.replaceWith(element("div", items.slice(limit).map(show))));
  return [items.slice(0, limit).map(show), items.length > limit && more];
}

function findingLine(finding, before = "") {
  const { severity, summary, number } = finding;
  const badge = element(`span.badge.${severity}`, severity);
  return element("div.note", badge, ` ${before}`, link(`#finding=${number}`, summary));
}

function findingLines(own) {
  return firstFew([...own].sort((a, b) => a.number - b.number), FIRST_ITEMS, (each) => findingLine(each));
}

function identity(device) {
  const addresses = device.addresses.filter(({ lid }) => lid > 0);
  const word = device.isSeen ? "LID" : "last LID";
  const ranges = addresses.map(({ lid, lids }) => (lids > 1 ? `LIDs ${lid}-${lid + lids - 1}` : `${word} ${lid}`));
  const guid = device.key.startsWith("0x") ? [device.key.slice(0, 18)] : [];
  const lines = [device.facts, [...ranges, ...guid].join(", "), ...device.aliases];
  return lines.filter(Boolean).map((line) => element("div.quiet", line));
}

// Both ends of a cable, side by side.
function cableView(port) {
  const ends = [[port.device, port.number, port]];
  if (port.peer !== null) ends.push([devices[port.peer], port.peerPort, farEnd(port)]);
  const rows = index.readings.map((heading) => {
    const cells = ends.map(([, , end]) => reading(end, heading));
    const isShared = ["Link", "Cable", "Serial"].includes(heading) && cells[0] === cells[1];
    const both = Object.assign(element("td", cells[0]), { colSpan: 2 });
    const each = cells.map((cell) => element("td", cell));
    return cells.some(Boolean) && element("tr", element("th", heading), isShared ? both : each);
  });
  const names = ends.map(([device, number]) => endLink(device, number));
  return element("div.cable", table([port.isExpected ? "Should be" : "", ...names], rows));
}

function portRow(port) {
  const far = farEnd(port);
  const errors = [reading(port, "Errors"), reading(far, "Errors")];
  const said = [errors[0], errors[1] && errors[1] !== errors[0] && `far end: ${errors[1]}`];
  const load = reading(port, "Sending") && `sending ${reading(port, "Sending")}, waiting ${reading(port, "Waiting")}`;
  const peer = port.peer !== null && [port.isExpected && "should be ", endLink(devices[port.peer], port.peerPort)];
  return element(
    "tr",
    element("td", link(addressOf(port.device, port.number), String(port.number))),
    element("td", peer || element("span.quiet", reading(port, "Link").startsWith("Down") ? "free" : "unknown"),
      port.device.isSeen && findingLines(findingsAt(port))),
    element("td", reading(port, "Link"), [...said, load].map((text) => text && element("div.quiet", text))),
  );
}

function switchView(device) {
  const worst = (port) => Math.min(findings.length, ...[...findingsAt(port)].map(({ number }) => number));
  const ports = [...device.ports].sort((a, b) => (device.isSeen ? worst(a) - worst(b) : 0));
  return [
    element("h2", element("bdi", device.label)),
    identity(device),
    findingLines(device.findings),
    ports.length > 0 && table(["Port", "Far end", "Link"], ports.map(portRow)),
  ];
}

function hostView(host) {
  const harm = new Map([
    ...host.slowed.map((number) => [findings[number], "Slowed: "]),
    ...host.cutOff.map((number) => [findings[number], "Cut off: "]),
  ]);
  const atPorts = (device) => device.ports.flatMap((port) => [...findingsAt(port)]);
  const own = host.adapters.flatMap((device) => [...device.findings, ...atPorts(device)]);
  const all = [...new Set([...own, ...harm.keys()])].sort((a, b) => a.number - b.number);
  const adapter = (device) => [
    element("h3", element("bdi", device.label)),
    identity(device),
    device.ports.map(cableView),
  ];
  return [
    element("h2", element("bdi", host.name)),
    firstFew(all, FIRST_ITEMS, (finding) => findingLine(finding, harm.get(finding))),
    all.length === 0 && element("div.note", `No findings${isAllChecked ? "" : " in what could be checked"}`),
    host.adapters.map(adapter),
  ];
}

// Advice has its commands between backticks.
function nextStep({ next, command, changes }) {
  const advice = next.split("`").map((part, at) => (at % 2 === 1 ? element("code", part) : part));
  const warning = changes && [" ", element("strong.changes", "changes the fabric")];
  return [
    element("p.next", element("b", "Next: "), advice),
    command && element("p", element("b", "Try: "), element("code", command), warning),
  ];
}

function linksOf(ports) {
  const cabled = ports.filter(({ peer }) => peer !== null);
  return cabled.map((port) => [port.device.id, port.peer, port.isExpected]);
}

// Each of these marks the map, and returns the panel's content.

function showDevice(device) {
  const chosen = device.host ? device.host.adapters : [device];
  singleOut(chosen, linksOf(chosen.flatMap(({ ports }) => ports)));
  return device.host ? hostView(device.host) : switchView(device);
}

function showPort(port) {
  singleOut([port.device, devices[port.peer]].filter(Boolean), linksOf([port]));
  const title = element("h2", element("bdi", port.device.label), ` port ${port.number}`);
  return [title, findingLines(findingsAt(port)), cableView(port)];
}

function showFinding(finding, place) {
  const places = place ? [place] : finding.places;
  const blamed = place ? [] : finding.blamed.map((id) => devices[id]);
  const ports = places.map(([end]) => end && portOf(...end)).filter(Boolean);
  singleOut(blamed.length > 0 ? blamed : places.flat().map(([id]) => devices[id]), linksOf(ports));
  const isListed = document.getElementById(`f${finding.number}`) !== null;
  const named = (device) => [element("h3", endLink(device)), identity(device)];
  const whole = places.flat().filter(([, number]) => number === null).map(([id]) => devices[id]);
  return [
    element("h2", element(`span.badge.${finding.severity}`, finding.severity), ` ${finding.summary}`),
    element("p", element("bdi", `${finding.message}. `), isListed && link(`#f${finding.number}`, "Read the finding")),
    nextStep(finding),
    firstFew([...new Set([...blamed, ...whole])], FIRST_ITEMS, named),
    firstFew(ports, FIRST_ITEMS, cableView),
  ];
}

function resultLine({ device, port, why }) {
  const name = !port && device.host ? device.host.name : device.label;
  const title = [element("bdi", name), port && ` port ${port.number}`];
  const adapters = device.host ? device.host.adapters.length : 0;
  const facts = adapters > 1 ? `${adapters} adapters` : device.facts;
  const address = addressOf(device, port && port.number);
  return element("div.result", link(address, title), " ", element("span.quiet", why || facts));
}

// One match, or one exact match, opens at once.
function showSearch(query) {
  const found = find(query);
  const opensFirst = found.length === 1 || found.filter(({ rank }) => rank === EXACT).length === 1;
  const rest = found.slice(opensFirst ? 1 : 0);
  const counted = `${rest.length}${opensFirst ? " other" : ""} ${rest.length === 1 ? "match" : "matches"}`;
  const list = [element("p.count", counted), firstFew(rest, FIRST_RESULTS, resultLine)];
  if (opensFirst) {
    const [{ port, device }] = found;
    return [port ? showPort(port) : showDevice(device), rest.length > 0 && list];
  }
  singleOut(found.map(({ device }) => device));
  return found.length > 0 ? list : element("p.count", "Nothing in this report has that name, LID, GUID or serial.");
}

