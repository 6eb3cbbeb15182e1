// The index that `index.rs` wrote, with names for its fields.

const { findings, texts } = index;
const byName = new Intl.Collator("en", { numeric: true }).compare;

const devices = index.devices.map((entry, id) => {
  const [key, label, aliases, facts, isSeen, isBuiltIn, addresses, tiles, ports] = entry;
  const device = { id, key, label, aliases, isSeen, isBuiltIn, tiles, facts: texts[facts] };
  device.addresses = addresses.map(([lid, lids, guid]) => ({ lid, lids, guid }));
  device.ports = ports.map(([number, peer, peerPort, isExpected, readings]) => {
    return { device, number, peer, peerPort, isExpected, readings };
  });
  device.findings = new Set();
  return device;
});
const devicesByKey = new Map(devices.map((device) => [device.key, device]));

for (const [name, adapters, cutOff, slowed] of index.hosts) {
  const host = { name, cutOff, slowed, adapters: adapters.map((id) => devices[id]) };
  host.adapters.sort((a, b) => byName(a.label, b.label));
  for (const adapter of host.adapters) adapter.host = host;
}

findings.forEach((finding, number) => {
  finding.number = number;
  for (const id of finding.blamed) devices[id].findings.add(finding);
  for (const [id, portNumber] of finding.places.flat()) {
    const port = portOf(id, portNumber);
    if (port) port.findings = (port.findings || new Set()).add(finding);
    else devices[id].findings.add(finding);
  }
});

function portOf(id, number) {
  return id === null ? undefined : devices[id].ports.find((port) => port.number === number);
}

function farEnd(port) {
  return portOf(port.peer, port.peerPort);
}

function reading(port, heading) {
  return (port && texts[port.readings[index.readings.indexOf(heading)]]) || "";
}

// The findings at either end of a port's cable.
function findingsAt(port) {
  return new Set([port, farEnd(port)].flatMap((end) => [...((end && end.findings) || [])]));
}

function addressOf(device, port) {
  return `#node=${device.key}${port ? `&port=${port}` : ""}`;
}

