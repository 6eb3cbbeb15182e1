// The search. A result is a device, which stands for its host, or one of its ports.

// Normalizes case, spacing and leading zeros, so that leaf4 finds LEAF0004.
function plain(text) {
  return text.toLowerCase().trim().replace(/\s+/g, " ").replace(/(^|\D)0+(?=\d)/g, "$1");
}

const searchable = [...devices].sort((a, b) => byName(a.label, b.label)).map((device) => {
  const names = [device.label, ...device.aliases, ...(device.host ? [device.host.name] : [])];
  const guids = [device.key, ...device.addresses.map(({ guid }) => guid || "")];
  const serials = device.ports.filter((port) => reading(port, "Serial"));
  return {
    device,
    names: names.map(plain),
    written: names.join("\n").toLowerCase(),
    guids: guids.filter((guid) => guid.startsWith("0x")).map((guid) => guid.slice(2, 18)),
    serials: serials.map((port) => [reading(port, "Serial").toLowerCase(), port]),
  };
});

// How well a result matches, best first: the whole name, a LID or a number in a name, or any part.
const [EXACT, NUMBER, PART] = [0, 1, 2];

function matchName({ device, names, written }, typed, name) {
  if (names.includes(name)) return { device, rank: /^\d+$/.test(name) ? NUMBER : EXACT };
  if (/^\d+$/.test(name) && names.some((own) => own.split(" ")[0].split(/\D+/).includes(name))) {
    return { device, rank: NUMBER };
  }
  const isPart = written.includes(typed) || (/\D/.test(name) && names.some((own) => own.includes(name)));
  return isPart ? { device, rank: PART } : null;
}

function matchLid({ device }, lid) {
  const hasIt = (own) => own.lid > 0 && lid >= own.lid && lid < own.lid + own.lids;
  const why = `${device.isSeen ? "" : "last "}LID ${lid}`;
  return device.addresses.some(hasIt) ? { device, rank: NUMBER, why } : null;
}

function matchGuid({ device, guids }, hex) {
  const guid = guids.find((own) => own.includes(hex));
  return guid && { device, rank: guid === hex.padStart(16, "0") ? EXACT : PART, why: `0x${guid}` };
}

function matchSerial({ device, serials }, typed) {
  const [serial, port] = serials.find(([own]) => own.includes(typed)) || [];
  const rank = serial === typed ? EXACT : PART;
  return port && { device, port, rank, why: `serial ${reading(port, "Serial")}` };
}

function matcher(typed) {
  const [, saysLid, number] = typed.match(/^(lid[\s:=]*)?(\d+|0x[\da-f]{1,4})$/) || [];
  if (saysLid) return (entry) => matchLid(entry, Number(number));
  const [name, hex] = [plain(typed), typed.replace(/^(guid\s*)?(0x|[sh]-)?|:/g, "")];
  const mayBeGuid = /^[\da-f]{5,16}$/.test(hex) || /^(?=.*[a-f])[\da-f]{4}$/.test(hex);
  return (entry) =>
    (number && matchLid(entry, Number(number))) ||
    matchName(entry, typed, name) ||
    (mayBeGuid && matchGuid(entry, hex)) ||
    (typed.length >= 4 && matchSerial(entry, typed));
}

// The best first, with each host and each cable once.
function matches(typed) {
  const found = searchable.map(matcher(typed)).filter(Boolean).sort((a, b) => a.rank - b.rank);
  const seen = new Set();
  return found.filter(({ device, port }) => {
    const subject = port || device.host || device;
    if (seen.has(subject) || (port && seen.has(farEnd(port)))) return false;
    return seen.add(subject);
  });
}

// A host list is expanded to no more names than this.
const MAX_HOSTS = 1 << 16;

// The names of one item of a host list, such as `gpu[008-011,020]`.
function expand(item) {
  const [, before, ranges, after] = item.match(/^([^[]*)\[([\d,-]+)\](.*)$/) || [];
  if (!ranges) return [item];
  const [names, endings] = [[], expand(after)];
  for (const [first, last = first] of ranges.split(",").map((range) => range.split("-").map(Number))) {
    for (let number = first; number <= last && names.length < MAX_HOSTS; number++) {
      for (const ending of endings) names.push(before + number + ending);
    }
  }
  return names;
}

function withoutDomain(name) {
  return name.replace(/^([^\s.:]+)\.[a-z][\w.-]*/, "$1");
}

function findHosts(typed) {
  if (!/^[\w.,[\]-]+$/.test(typed) || !/[,[]/.test(typed)) return [];
  const names = new Set(typed.split(/,(?![^[]*\])/).flatMap(expand).map((name) => plain(withoutDomain(name))));
  const isListed = ({ device }) =>
    device.host && device.host.adapters[0] === device && names.has(plain(device.host.name));
  return searchable.filter(isListed).map(({ device }) => ({ device, rank: NUMBER }));
}

// `leaf4 port 3`, `leaf4/3`, `leaf4:3` or `leaf4[3]`.
function findPorts(typed) {
  const [, name, number] = typed.match(/^(.+?)(?:\s+port\s*|\s+p?|\s*[/:[]p?)(\d+)\]?$/) || [];
  if (!name) return [];
  const ports = findNames(name).map((found) => ({ ...found, port: portOf(found.device.id, Number(number)) }));
  const exact = ports.filter(({ rank }) => rank === EXACT);
  return (exact.length > 0 ? exact : ports).filter(({ port }) => port);
}

// The first list of results that is not empty.
function firstFound(attempts, look) {
  return attempts.reduce((found, attempt) => (found.length > 0 ? found : look(attempt)), []);
}

// Logs write `gpu4:mlx5_0`, and give hosts their domains.
function findNames(typed) {
  const spaced = typed.replace(/[:/](?=[a-z])/, " ");
  return firstFound([...new Set([typed, spaced, withoutDomain(spaced)])], matches);
}

// A cable that was copied from this page or from `ibfabric check` is found by either of its ends.
function find(query) {
  const typed = query.trim().toLowerCase();
  const ends = typed.split(/\s*(?:↔|<->)\s*/).map((end) => end.replace(/( port \d+)\D.*$/, "$1"));
  const findEnd = (text) => firstFound([findNames, findHosts, findPorts], (look) => look(text));
  return firstFound([...new Set([typed, ...ends])].filter(Boolean), findEnd);
}

