"use strict";

// Joins the two drawings of the fabric, and lets the reader point at, find and choose its parts.

// The file's links have these states, in this order.
const LINK_STATES = ["faulty", "uncrossed", "open", "cleared"];
const NIC_STATES = { cleared: "cleared", open: "not cleared", faulty: "faulty", outside: "in no run" };
const MOST_DETAILS = 200;
const MOST_SWITCHES_UNBUNDLED = 8;

function readFabric(spec) {
  const switches = spec.switches.map(([name, id, nics]) => {
    const made = { kind: "switch", name, id, trunks: [], marks: [] };
    made.nics = nics.map(([name, port, id, rate, state]) => ({ kind: "nic", name, port, id, rate: spec.rates[rate], state, switch: made, marks: [] }));
    return made;
  });
  const nics = switches.flatMap((it) => it.nics);
  let [first, index] = [0, 0];
  const tiers = spec.tiers.map(({ name, groups }) => {
    const tier = { name, groups: groups.map(({ label, count }) => ({ label, index: index++, switches: switches.slice(first, (first += count)) })) };
    tier.switches = tier.groups.flatMap((group) => group.switches.map((it) => Object.assign(it, { tier, group })));
    return tier;
  });
  const linkOf = (data, from, to) => data && { from, to, port: data[0], toPort: data[1], state: LINK_STATES[data[2]], bytes: data[3] };
  const trunks = spec.trunks.map(([low, high, rate, upward, downward]) => {
    const [lower, upper] = [switches[low], switches[high]];
    const [up, down] = [linkOf(upward, lower, upper), linkOf(downward, upper, lower)];
    const made = { kind: "trunk", lower, upper, up, down, links: [up, down].filter(Boolean), rate: spec.rates[rate], marks: [], pair: `${low} ${high}` };
    for (const end of new Set([lower, upper])) end.trunks.push(made);
    return made;
  });
  for (const parallel of gather(trunks, (it) => it.pair).values()) parallel.forEach((it) => Object.assign(it, { parallel }));
  const marks = spec.marks.map((it, at) => ({ ...it, kind: "mark", number: at + 1, trunks: it.trunks.map((at) => trunks[at]),
                                              switches: it.switches.map((at) => switches[at]), nics: it.nics.map((at) => nics[at]) }));
  for (const mark of marks) [...mark.trunks, ...mark.switches, ...mark.nics].forEach((part) => part.marks.push(mark));
  const marked = (part) => part.marks.map((it) => it.state);
  for (const it of trunks) it.state = worstState([...marked(it), ...it.links.map((link) => link.state)]);
  for (const it of nics) it.state = worstState(marked(it)) ?? it.state;
  for (const it of switches) it.state = worstState(it.marks.filter((mark) => mark.is_switch).map((mark) => mark.state));
  const matrices = spec.matrices.map((matrix) => ({ ...matrix, blocks: matrix.blocks.map(({ columns, rows, cells }) => ({
    columns: columns.map((at) => switches[at]), rows: rows.map((at) => switches[at]), cells: cells.map(([at, x, y]) => [trunks[at], x, y]) })) }));
  return { switches, nics, tiers, trunks, marks, matrices };
}

const withPort = ({ name }, port) => (port && port !== name ? `${name}:${port}` : name);
const markWords = (mark) => `${mark.number}. ${mark.state}: ${mark.fault}`;
const nicState = (nic) => NIC_STATES[nic.state] ?? nic.state;

function trunkCounts(trunks) {
  const states = gather(trunks, (it) => it.state);
  const counts = FABRIC_WORST_FIRST.filter((it) => states.has(it)).map((it) => `${inFull(states.get(it).length)} ${FABRIC_STATES[it]}`);
  return trunks.length ? `trunks: ${counts.join(", ")}` : "";
}

function describePart(part) {
  const lines = {
    switch: () => [part.name, part.id, trunkCounts(part.trunks), part.nics.length && `NICs: ${part.nics.length}`],
    nic: () => [part.name, `on ${withPort(part.switch, part.port)}`, part.id, part.rate, NIC_STATES[part.state]],
    trunk: () => [...part.links.map((it) => `${withPort(it.from, it.port)} → ${withPort(it.to, it.toPort)}: ${FABRIC_STATES[it.state]}, load ${amount(it.bytes)}`), part.rate],
    bundle: () => [`between ${groupLabel(part.lower)} and ${groupLabel(part.upper)}`, trunkCounts(part.trunks)],
    mark: () => [part.label, markWords(part)],
  }[part.kind]();
  return [...lines, ...(part.marks ?? []).slice(0, 5).map(markWords)].filter(Boolean).join("\n");
}

// A whole name wins over the names that only contain the text. A host stands for its NICs.
function findParts(fabric, text) {
  const wanted = text.trim().toLowerCase();
  const parts = wanted ? [...fabric.switches, ...fabric.nics] : [];
  const named = (test) => parts.filter((it) => test(it.name.toLowerCase()) || test(it.id.toLowerCase()));
  const whole = named((name) => name === wanted || name.startsWith(`${wanted}:`));
  return whole.length ? whole : named((name) => name.includes(wanted));
}

function choiceOf(parts) {
  const all = parts.flatMap((it) => (it.kind === "mark" ? [...it.trunks, ...it.switches, ...it.nics] : [it]));
  const [switches, nics, trunks] = ["switch", "nic", "trunk"].map((kind) => all.filter((it) => it.kind === kind));
  const its = switches.length <= MOST_SWITCHES_UNBUNDLED ? switches : [];
  return {
    switches: [...new Set([...switches, ...nics.map((it) => it.switch), ...trunks.flatMap((it) => [it.lower, it.upper])])],
    nics,
    trunks: [...new Set([...trunks, ...its.flatMap((it) => it.trunks)])],
    listedNics: [...new Set([...nics, ...its.flatMap((it) => it.nics)])],
    from: new Set(switches),
  };
}

// Lists the cables of a choice, the worst first.
function showDetails(parent, { trunks, listedNics, from }) {
  const words = (part, state) => [state, ...part.marks.map((mark) => `${mark.fault} (${mark.number})`)].join(", ");
  const trunkRow = (trunk) => {
    const [near, far, out, back] = from.has(trunk.upper) && !from.has(trunk.lower)
      ? [trunk.upper, trunk.lower, trunk.down, trunk.up] : [trunk.lower, trunk.upper, trunk.up, trunk.down];
    return [withPort(near, out?.port || back?.toPort), withPort(far, out?.toPort || back?.port), trunk.rate,
            words(trunk, FABRIC_STATES[trunk.state]), amount(out?.bytes ?? null), amount(back?.bytes ?? null)];
  };
  const nicRow = (nic) => [withPort(nic.switch, nic.port), nic.name, nic.rate, words(nic, nicState(nic)), "", ""];
  const rank = (part) => FABRIC_WORST_FIRST.indexOf(part.state === "outside" ? "cleared" : part.state);
  const parts = [...trunks, ...listedNics].sort((a, b) => rank(a) - rank(b));
  parent.replaceChildren();
  if (parts.length === 0) return;
  const table = addHtml(parent, "table");
  const addRow = (section, tag, cells) => {
    const row = addHtml(section, "tr");
    for (const textContent of cells) addHtml(row, tag, { textContent });
  };
  addRow(addHtml(table, "thead"), "th", ["Port", "Far end", "Rate", "State", "Sent", "Received"]);
  const body = addHtml(table, "tbody");
  for (const part of parts.slice(0, MOST_DETAILS)) addRow(body, "td", part.kind === "nic" ? nicRow(part) : trunkRow(part));
  if (parts.length > MOST_DETAILS) addHtml(parent, "p", { className: "note", textContent: `The first ${MOST_DETAILS} of ${inFull(parts.length)} cables are shown.` });
}

function drawFabric(element, spec) {
  const fabric = readFabric(spec);
  element.classList.add("fabric");
  addPatterns(element);
  const finder = addHtml(element, "label", { className: "control", textContent: "Find " });
  const input = addHtml(finder, "input", { type: "search", placeholder: "a switch, host, NIC or GUID" });
  const answer = addHtml(finder, "span", { className: "note" });
  const tiers = drawTiers(addHtml(element, "div", { className: "panel" }), fabric);
  const details = addHtml(element, "div", { className: "details" });
  const drawings = [tiers, ...drawLoads(element, fabric)];
  const tip = addHtml(element, "div", { className: "tip", hidden: true });

  const choose = (parts) => {
    const choice = choiceOf(parts);
    for (const drawing of drawings) drawing.show(choice);
    showDetails(details, choice);
    const found = parts.length === 1 ? parts[0].name ?? "" : `${inFull(parts.length)} found`;
    answer.textContent = ` ${parts.length || input.value.trim() ? found : "Point at a part for its name, and click it for its cables."}`;
  };
  input.addEventListener("input", () => choose(findParts(fabric, input.value)));
  for (const { svg, partAt } of drawings) {
    const partUnder = (event) => {
      const { left, top } = svg.getBoundingClientRect();
      return event.target.fabricPart ?? partAt({ x: event.clientX - left, y: event.clientY - top });
    };
    svg.addEventListener("mousemove", (event) => {
      const part = partUnder(event);
      tip.hidden = !part;
      if (!part) return;
      const { left, top } = element.getBoundingClientRect();
      tip.textContent = describePart(part);
      tip.style.left = "0";
      tip.style.left = `${Math.min(event.clientX - left + 12, FABRIC_WIDTH - tip.offsetWidth)}px`;
      tip.style.top = `${event.clientY - top + 16}px`;
    });
    svg.addEventListener("mouseleave", () => { tip.hidden = true; });
    svg.addEventListener("click", (event) => {
      const part = partUnder(event);
      input.value = "";
      choose(part && part.kind !== "bundle" ? [part] : []);
    });
  }
  choose([]);
}
