"use strict";

// The fabric by tier: a row of switches for each, the trunks between them, and each leaf's NICs.

// Beyond this many trunks, those between two groups of switches are drawn as one bundle.
const MOST_SINGLE_TRUNKS = 150;
// Over the bundles, a state's trunks are drawn singly if there are no more than this.
const MOST_LINES = { faulty: 200, doubtful: 100, uncrossed: 24, open: 24, cleared: 0 };
// So many trunks, switches or NICs have their names beside them. Among more, only the worst have.
const MOST_PLATES = 8;
const PLATES_IN_A_CROWD = 3;
const MOST_NUMBERS = 60;
const TIERS = { left: 64, band: 150, crowdedBand: 260, switchHeight: 22, nicsHeight: 128, plateHeight: 20 };

function placeSwitches(fabric) {
  const room = FABRIC_WIDTH - TIERS.left;
  const topTier = fabric.tiers.at(-1);
  const isCrossed = fabric.trunks.some((it) => it.lower.tier === topTier && it.upper.tier === topTier);
  const isMarked = fabric.marks.some(({ switches }) => switches.length > 0 && switches.every((it) => it.tier === topTier));
  let y = isCrossed || isMarked ? 72 : 20;
  for (const tier of [...fabric.tiers].reverse()) {
    const gap = Math.min(14, room / 5 / tier.groups.length);
    const pitch = (room - gap * tier.groups.length) / tier.switches.length;
    const width = Math.min(pitch * 0.8, 170);
    let x = TIERS.left + gap / 2;
    for (const group of tier.groups) {
      group.box = { x: x - gap / 4, y: y - 4, width: pitch * group.switches.length + gap / 2, height: TIERS.switchHeight + 8 };
      for (const it of group.switches) {
        it.box = { x: x + (pitch - width) / 2, y, width, height: TIERS.switchHeight };
        x += pitch;
      }
      x += gap;
    }
    tier.y = y;
    const faults = fabric.marks.filter((mark) => (mark.trunks[0]?.upper ?? mark.switches[1])?.tier === tier).length;
    y += TIERS.switchHeight + (fabric.trunks.length === 0 ? 60 : faults > MOST_PLATES / 2 ? TIERS.crowdedBand : TIERS.band);
  }
}

// A switch's NICs fill a column below it, in the order of their ports. Returns where they end.
function placeNics(fabric) {
  const top = fabric.tiers[0].y + TIERS.switchHeight + 8;
  const leaves = fabric.tiers[0].switches;
  const most = largest(leaves.map((it) => it.nics.length));
  const { width } = leaves[0].box;
  const abreast = most * 16 <= TIERS.nicsHeight ? 1 : clamp(Math.floor(width / 12), 1, Math.ceil(most / 16));
  const pitch = Math.min(16, TIERS.nicsHeight / Math.ceil(most / abreast));
  for (const it of fabric.switches) {
    const isLeaf = it.tier === fabric.tiers[0];
    it.nics.forEach((nic, at) => {
      // A higher tier has no room for a column, so there the NICs share a strip on their switch.
      const share = it.box.width / (isLeaf ? abreast : it.nics.length);
      nic.box = isLeaf
        ? { x: it.box.x + (at % abreast) * share, y: top + Math.floor(at / abreast) * pitch, width: share - (abreast > 1), height: pitch - Math.min(2, pitch / 4) }
        : { x: it.box.x + at * share, y: it.box.y + it.box.height - 4, width: share, height: 4 };
    });
  }
  return top + (most ? Math.ceil(most / abreast) * pitch : 0);
}

// The curve between two switches, or two groups. `shift` moves it aside from its parallel ones.
function curveBetween(one, other, shift = 0) {
  const [low, high] = one.y >= other.y ? [one, other] : [other, one];
  const from = { x: middleOf(low).x + shift * Math.min(low.width / 2, 24), y: low.y };
  const to = { x: middleOf(high).x + shift * Math.min(high.width / 2, 24), y: high.y + (low.y === high.y ? 0 : high.height) };
  const lift = low.y === high.y ? 40 + 30 * shift + Math.abs(to.x - from.x) / 16 : 0;
  const bend = { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 - lift };
  const at = (t) => Object.fromEntries(["x", "y"].map((it) => [it, (1 - t) ** 2 * from[it] + 2 * t * (1 - t) * bend[it] + t * t * to[it]]));
  return { d: `M${from.x} ${from.y}Q${bend.x} ${bend.y} ${to.x} ${to.y}`, at };
}

function curveOf(trunk) {
  const { parallel } = trunk;
  return curveBetween(trunk.lower.box, trunk.upper.box, (parallel.indexOf(trunk) + 0.5) / parallel.length - 0.5);
}

function addLine(parent, { d }, state, part, isMissing = false) {
  const group = addSvg(parent, "g");
  if (state === "faulty" || state === "doubtful") addSvg(group, "path", { class: "casing", d });
  addSvg(group, "path", { class: `line ${state}${isMissing ? " missing" : ""}`, d });
  addSvg(group, "path", { class: "reach", d }).fabricPart = part;
}

const isGone = (part) => part.marks.some((mark) => mark.is_missing);
const addTrunk = (parent, trunk) => addLine(parent, curveOf(trunk), trunk.state, trunk, isGone(trunk));

// A bundle is as wide as its share of its groups' trunks, and has a stripe for each state.
function addBundles(parent, fabric) {
  const bundles = [...gather(fabric.trunks.filter((it) => !isGone(it)), (it) => `${it.lower.group.index} ${it.upper.group.index}`).values()]
    .map((trunks) => ({ kind: "bundle", trunks, lower: trunks[0].lower.group, upper: trunks[0].upper.group }))
    .sort((a, b) => a.lower.index - b.lower.index || a.upper.index - b.upper.index);
  const across = bundles.filter((it) => it.lower.box.y !== it.upper.box.y);
  for (const end of ["lower", "upper"]) {
    for (const [{ box }, its] of gather(across, (it) => it[end])) {
      const total = its.reduce((sum, it) => sum + it.trunks.length, 0);
      const span = box.width * (end === "upper" && its.length > 1 ? 0.55 : 0.86);
      let x = box.x + (box.width - span) / 2;
      for (const it of its) {
        const width = (span * it.trunks.length) / total;
        it[`${end}Edge`] = { x, width, y: box.y + (end === "upper" ? box.height : 0) };
        x += width;
      }
    }
  }
  for (const bundle of bundles) {
    const { lowerEdge: low, upperEdge: high, trunks } = bundle;
    const states = gather(trunks, (it) => it.state);
    if (!low) {
      const ends = bundle.lower === bundle.upper ? [bundle.lower.switches[0], bundle.lower.switches.at(-1)] : [bundle.lower, bundle.upper];
      addLine(parent, curveBetween(ends[0].box, ends[1].box), ["uncrossed", "open", "cleared"].find((it) => states.has(it)) ?? "open", bundle);
      continue;
    }
    // A state with few trunks in the whole fabric is drawn over the bundles instead.
    const striped = FABRIC_WORST_FIRST.filter((it) => states.has(it) && !fabric.single.includes(it));
    const weights = striped.map((it) => Math.max(states.get(it).length, trunks.length / 40));
    const total = weights.reduce((a, b) => a + b, 0);
    const y = (low.y + high.y) / 2;
    let done = 0;
    striped.forEach((state, at) => {
      const [[a, b], [c, d]] = [low, high].map(({ x, width }) => [done, done + weights[at]].map((it) => x + (width * it) / total));
      const outline = `M${a} ${low.y}C${a} ${y} ${c} ${y} ${c} ${high.y}H${d}C${d} ${y} ${b} ${y} ${b} ${low.y}z`;
      addSvg(parent, "path", { class: `area ${state}`, d: outline }).fabricPart = bundle;
      done += weights[at];
    });
  }
  return across;
}

function addBundleLabels(parent, bundles, taken) {
  for (const { lowerEdge: edge, trunks } of bundles) {
    const lines = [`${inFull(trunks.length)} trunks`];
    for (const [state, words] of [["uncrossed", "uncrossed"], ["open", "not cleared"]]) {
      const count = trunks.filter((it) => it.state === state).length;
      if (count) lines.push(`${count === trunks.length ? "all" : inFull(count)} ${words}`);
    }
    const width = largest(lines.map((it) => textWidth(it)));
    if (width > edge.width + 12) continue;
    const [x, y] = [edge.x + edge.width / 2, edge.y - 13 * lines.length + 7];
    lines.forEach((line, at) => addSvg(parent, "text", { class: "haloed", x, y: y + 13 * at, "text-anchor": "middle" }, line));
    taken.push({ x: x - width / 2, y: y - 11, width, height: 13 * lines.length });
  }
}

function addNamed(parent, part, classes) {
  const { box, name } = part;
  const size = clamp(box.height - 4, 9, 11);
  addSvg(parent, "rect", { class: classes, ...box, rx: Math.min(3, box.height / 8, box.width / 8) }).fabricPart = part;
  if (box.height < 12 || (box.width < 70 && textWidth(name, size) > box.width - 2)) return false;
  const { x, y } = middleOf(box);
  const style = part.state === "faulty" ? "fill: #fff" : "";
  addSvg(parent, "text", { x, y: y + size / 3, "text-anchor": "middle", "font-size": size, style }, fitted(name, box.width - 2, size));
  return true;
}

// Where its switches are too narrow for their names, a group has the first and the last of them.
function groupLabel(group) {
  const [first, last] = [group.switches[0].name, group.switches.at(-1).name];
  return group.label || (first === last ? first : `${first} … ${last}`);
}

function addSwitches(parent, fabric, bottom, taken) {
  for (const tier of fabric.tiers) {
    addSvg(parent, "text", { class: "heading", x: 0, y: tier.y + 9 }, fitted(tier.name, TIERS.left, 12));
    addSvg(parent, "text", { class: "quiet", x: 0, y: tier.y + 22 }, inFull(tier.switches.length));
    for (const group of tier.groups) {
      if (fabric.isBundled) addSvg(parent, "rect", { class: "enclosure", ...group.box, rx: 4 });
      const named = group.switches.filter((it) => addNamed(parent, it, `switch ${it.state ?? ""}`));
      taken.push(group.box);
      if (!group.label && named.length === group.switches.length) continue;
      const below = tier === fabric.tiers[0] ? bottom + 13 : tier.y + TIERS.switchHeight + 17;
      const [x, y] = [middleOf(group.box).x, tier !== fabric.tiers[0] && tier === fabric.tiers.at(-1) ? tier.y - 9 : below];
      // A cut would join the first name to the last, and so make a name that no switch has.
      const choices = [groupLabel(group), `${group.switches[0].name} …`, ...(group.switches.length > 1 ? [`${group.switches.length} switches`] : [])];
      const label = choices.find((it) => textWidth(it) <= group.box.width);
      if (!label) continue;
      addSvg(parent, "text", { class: "haloed", x, y, "text-anchor": "middle" }, label);
      taken.push({ x: x - textWidth(label) / 2, y: y - 11, width: textWidth(label), height: 14 });
    }
  }
}

// One path holds all the small NICs of a state. The pointer finds them by their boxes.
function addNics(parent, fabric, bottom) {
  if (fabric.nics.length === 0) return;
  const y = fabric.tiers[0].y + TIERS.switchHeight + 22;
  addSvg(parent, "text", { class: "heading", x: 0, y }, "NICs");
  if (bottom > y + 10) addSvg(parent, "text", { class: "quiet", x: 0, y: y + 13 }, inFull(fabric.nics.length));
  const byState = gather(fabric.nics.filter((it) => it.box.height < 12), (it) => it.state);
  for (const [state, nics] of byState) addSvg(parent, "path", { class: `nic ${state}`, d: nics.map((it) => boxPath(it.box)).join("") });
  for (const nic of fabric.nics.filter((it) => it.box.height >= 12)) addNamed(parent, nic, `nic ${nic.state}`);
}

// Draws what a finding names, and returns the points at which its label may be tied on.
function addMarked(parent, mark) {
  const along = (curve) => [0.5, 0.6, 0.4, 0.7, 0.3, 0.8, 0.22].map(curve.at);
  if (mark.trunks.length) return along(curveOf(mark.trunks[0]));
  if (mark.switches.length === 2) {
    const curve = curveBetween(mark.switches[0].box, mark.switches[1].box, 0.6);
    addLine(parent, curve, mark.state, mark, mark.is_missing);
    return along(curve);
  }
  const parts = [...mark.switches, ...mark.nics];
  for (const { box } of parts) addSvg(parent, "rect", { class: `ring ${mark.state}`, ...grown(box, 2.5), rx: 3 });
  const { x, y, width, height } = parts[0].box;
  return [{ x: x + width / 2, y: mark.nics.length ? y + height + 2.5 : y - 2.5 }];
}

// Finds the free place for a box that is nearest to one of the points, and not above `top`.
function freePlace(points, width, height, top, taken) {
  const places = points.flatMap((point, rank) => {
    const rows = Array.from({ length: 2 * MOST_PLATES + 1 }, (_, at) => Math.max(point.y - height / 2, top) + (at - MOST_PLATES) * (height + 3));
    return rows.flatMap((y) => [point.x - 10, point.x - width + 10, point.x - width / 2].map((wanted, side) => {
      const box = { x: clamp(wanted, TIERS.left, FABRIC_WIDTH - width), y, width, height };
      return { box, point, cost: Math.abs(y + height / 2 - point.y) * (y > point.y ? 1.5 : 1) + 3 * rank + (side ? 12 + side : 0) };
    }));
  });
  const isFree = ({ box }) => box.y >= top && !taken.some((it) => overlaps(it, grown(box, 1)));
  return places.sort((a, b) => a.cost - b.cost).find(isFree);
}

function addLabels(parent, fabric, points, bottom, taken) {
  const leaders = addSvg(parent, "g");
  const alike = gather(points.keys(), (mark) => (mark.trunks.length ? "trunks" : mark.nics.length ? "nics" : "switches"));
  const plated = [...alike.values()].flatMap((marks) => (marks.length > MOST_PLATES ? marks.slice(0, PLATES_IN_A_CROWD) : marks));
  for (const mark of new Set([...plated, ...points.keys()])) {
    const hasPlate = plated.includes(mark);
    const label = fitted(mark.label, 420);
    const width = hasPlate ? 34 + textWidth(label) + textWidth(mark.fault, 11, 700) : 20;
    const isBelow = mark.switches.length < 2 && (mark.nics[0]?.switch ?? mark.switches[0])?.tier === fabric.tiers[0];
    const top = isBelow ? bottom + 20 : 0;
    const place = freePlace(points.get(mark), width, TIERS.plateHeight, top, taken);
    if (!place) continue;
    const { box, point } = place;
    taken.push(box);
    const near = { x: clamp(point.x, box.x + 4, box.x + width - 4), y: clamp(point.y, box.y, box.y + box.height) };
    addSvg(leaders, "path", { class: `leader ${mark.state}`, d: `M${point.x} ${point.y}L${near.x} ${near.y}` });
    const group = addSvg(parent, "g", { class: `label ${mark.state}` });
    if (hasPlate) {
      addSvg(group, "rect", { class: "plate", ...box, rx: 3 }).fabricPart = mark;
      const words = addSvg(group, "text", { x: box.x + 23, y: box.y + 14 }, `${label} `);
      addSvg(words, "tspan", { class: "fault" }, mark.fault);
    }
    addNumber(group, mark, { x: box.x + 10, y: box.y + 10 }).firstChild.fabricPart = mark;
  }
}

function tiersLegend(fabric) {
  const has = (parts, state) => parts.some((it) => it.state === state);
  const line = (classes) => (svg) => addSvg(svg, "path", { class: `line ${classes}`, d: "M1 7H26" });
  const patch = (classes) => (svg) => addSvg(svg, "rect", { class: classes, x: 4, y: 1, width: 22, height: 12 });
  const trunks = FABRIC_WORST_FIRST.filter((it) => has(fabric.trunks, it) || has(fabric.marks, it))
    .map((it) => [FABRIC_STATES[it], fabric.single.includes(it) ? line(it) : patch(`area ${it}`)]);
  const nics = Object.entries(NIC_STATES).filter(([it]) => has(fabric.nics, it)).map(([it, words]) => [`NIC ${words}`, patch(`nic ${it}`)]);
  return [...trunks, ...(fabric.marks.some((it) => it.is_missing) ? [["missing cable", line("uncrossed missing")]] : []), ...nics];
}

// Returns the drawing, with a function that finds the NIC at a point and one that shows a choice.
function drawTiers(parent, fabric) {
  fabric.isBundled = fabric.trunks.length > MOST_SINGLE_TRUNKS;
  const byState = gather(fabric.trunks, (it) => it.state);
  fabric.single = FABRIC_WORST_FIRST.filter((it) => !fabric.isBundled || (byState.get(it) ?? []).length <= MOST_LINES[it]);
  placeSwitches(fabric);
  const bottom = placeNics(fabric);
  addLegend(addHtml(parent, "div", { className: "key" }), tiersLegend(fabric));
  const svg = addSvg(parent, "svg", { class: "tiers", width: FABRIC_WIDTH, role: "img", "aria-label": "The fabric by tier" });
  const [bulk, faults, parts, chosen, labels] = ["bulk", "faults", "parts", "overlay", "labels"].map((it) => addSvg(svg, "g", { class: it }));
  const taken = [{ x: 0, y: fabric.tiers[0].y, width: FABRIC_WIDTH, height: bottom - fabric.tiers[0].y }];

  const bundles = fabric.isBundled ? addBundles(bulk, fabric) : [];
  faults.classList.toggle("crowd", fabric.trunks.filter((it) => it.marks.length).length > MOST_PLATES);
  const labelled = new Set(fabric.marks.slice(0, MOST_NUMBERS).flatMap((mark) => mark.trunks));
  for (const state of [...FABRIC_WORST_FIRST].reverse()) {
    const trunks = (byState.get(state) ?? []).filter((it) => fabric.single.includes(state) || labelled.has(it));
    for (const trunk of trunks) addTrunk(state === "faulty" || state === "doubtful" ? faults : bulk, trunk);
  }
  addBundleLabels(addSvg(parts, "g", { class: "bulk" }), bundles, taken);
  addSwitches(parts, fabric, bottom, taken);
  addNics(parts, fabric, bottom);
  const points = new Map(fabric.marks.slice(0, MOST_NUMBERS).map((mark) => [mark, addMarked(parts, mark)]));
  addLabels(labels, fabric, points, bottom, taken);
  svg.setAttribute("height", largest(taken.map((it) => it.y + it.height)) + 8);

  const partAt = (point) => fabric.nics.find((it) => overlaps(it.box, grown({ ...point, width: 0, height: 0 }, 0.6)));
  const show = ({ switches, nics, trunks }) => {
    chosen.replaceChildren();
    svg.classList.toggle("has-choice", trunks.length > 0);
    for (const trunk of trunks) addTrunk(chosen, trunk);
    addSvg(chosen, "path", { class: "chosen", d: [...switches, ...nics].map((it) => boxPath(grown(it.box, 1.5))).join("") });
  };
  return { svg, partAt, show };
}
