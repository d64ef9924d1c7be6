"use strict";

// Each trunk's load: a cell in the column of its lower switch and the row of its upper one.

// The shades are light, so that the signs of faults stand out on all of them.
const IDLE_TO_BUSY = ["#eaf5ee", "#d6ecdf", "#bfe1d2", "#a6d5c6", "#8bc7bd", "#6fb7b5", "#55a5ae", "#33849c"];
// A plain grey would pass for a load in a printout.
const UNKNOWN_LOAD = "url(#fabric-stripes)";
const LOAD_OF = {
  "the busier direction": (trunk) => {
    const known = trunk.links.map((it) => it.bytes).filter((it) => it !== null);
    // An idle direction beside an unknown one does not make the trunk idle.
    return largest(known) > 0 || known.length === 2 ? largest(known) : null;
  },
  upwards: (trunk) => trunk.up?.bytes ?? null,
  downwards: (trunk) => trunk.down?.bytes ?? null,
};
const LOADS = { mostHeight: 400, mostColumn: 150, mostRow: 26, mostMargin: 200, leastColumn: 6 };

function signPath(state, box) {
  const { x, y } = middleOf(box);
  const r = clamp(Math.min(box.width, box.height) / 2 - 1, 1, 5);
  return {
    faulty: `M${x - r} ${y - r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}`,
    doubtful: `M${x} ${y - r}l${r} ${2 * r}h${-2 * r}z`,
    uncrossed: `M${x - r} ${y + r}l${2 * r} ${-2 * r}`,
    open: `M${x - r / 3} ${y}h${r / 1.5}`,
  }[state];
}

function addCells(parent, cells, loadOf, most) {
  const fillOf = ({ trunk }) => {
    if (trunk.state === "faulty" || trunk.state === "doubtful") return trunk.state;
    const load = loadOf(trunk);
    if (load === null) return UNKNOWN_LOAD;
    return load === 0 ? "#fff" : IDLE_TO_BUSY[Math.ceil((load / most) * IDLE_TO_BUSY.length) - 1];
  };
  const hasFigures = cells[0].box.width >= 70 && cells[0].box.height >= 13;
  for (const [fill, its] of gather(cells, fillOf)) {
    const look = fill in FABRIC_STATES ? { class: `area ${fill}` } : { fill, ...(fill === "#fff" && { stroke: "#c3c8d0", "stroke-width": 0.5 }) };
    addSvg(parent, "path", { ...look, d: its.map((it) => boxPath(it.box)).join("") });
  }
  const signed = cells.filter((it) => it.trunk.state !== "cleared");
  // A frame sets a few uncrossed trunks off. Around very many, it would hide their loads.
  const uncrossed = cells.filter((it) => it.trunk.state === "uncrossed");
  if (uncrossed.length < cells.length / 10) addSvg(parent, "path", { class: "sign", d: uncrossed.map((it) => boxPath(it.box)).join("") });
  for (const [state, its] of gather(signed, (it) => it.trunk.state)) {
    addSvg(parent, "path", { class: `sign ${state}`, d: its.map(({ box }) => signPath(state, hasFigures ? { ...box, width: 18 } : box)).join("") });
  }
  for (const cell of hasFigures ? cells : []) {
    const { x, y } = middleOf(cell.box);
    const isDark = ["faulty", IDLE_TO_BUSY.at(-1)].includes(fillOf(cell));
    const words = isGone(cell.trunk) ? "missing" : amount(loadOf(cell.trunk));
    addSvg(parent, "text", { x: x + 4, y: y + 4, "text-anchor": "middle", style: isDark ? "fill: #fff" : "" }, words);
  }
}

// Names every so many of the switches, so that no two names touch.
function everyFew(switches, pitch) {
  let last = -Infinity;
  return [...gather(switches.keys(), (at) => switches[at])].flatMap(([{ name }, places]) => {
    const middle = ((places[0] + places.at(-1) + 1) / 2) * pitch;
    if (middle - last < 11) return [];
    last = middle;
    return [{ name, middle }];
  });
}

function drawMatrix(parent, fabric, matrix) {
  const { blocks } = matrix;
  const columns = blocks.flatMap((it) => it.columns);
  const rows = largest(blocks.map((it) => it.rows.length));
  const nameWidth = (switches) => Math.min(LOADS.mostMargin, largest(switches.map((it) => textWidth(it.name, 10)))) + 8;
  // Each block has the names of its rows beside it, if they leave room for the cells.
  const wanted = nameWidth(blocks.flatMap((it) => it.rows)) + 6;
  const margin = blocks.length === 1 || wanted * blocks.length + LOADS.leastColumn * columns.length <= FABRIC_WIDTH ? wanted : 0;
  const gap = margin || Math.min(6, FABRIC_WIDTH / 8 / blocks.length);
  const width = Math.min(LOADS.mostColumn, (FABRIC_WIDTH - gap * blocks.length) / columns.length);
  const height = Math.min(LOADS.mostRow, Math.max(width, 4), LOADS.mostHeight / rows);
  const isLevel = nameWidth(columns) <= width;
  const svg = addSvg(parent, "svg", { class: "loads", width: FABRIC_WIDTH, height: 12 + rows * height + (isLevel ? 18 : nameWidth(columns)),
                                      role: "img", "aria-label": `The load between ${matrix.lower} and ${matrix.upper}` });
  const [painted, names, chosen, numbers] = ["cells", "names", "overlay", "overlay"].map((it) => addSvg(svg, "g", { class: it, "font-size": 10 }));
  const [cells, spots] = [[], []];
  let [left, named] = [0, -Infinity];
  for (const block of blocks) {
    left += gap;
    for (const [trunk, column, row] of block.cells) {
      const box = { x: left + column * width, y: 10 + row * height, width, height };
      cells.push({ trunk, reach: box, box: grown(box, -Math.min(1, height / 14, width / 14)) });
    }
    for (const mark of fabric.marks.filter((it) => it.is_missing && it.switches.length === 2 && it.number <= MOST_NUMBERS)) {
      // A missing cable belongs in the last row of its upper switch.
      for (const [lower, upper] of [mark.switches, [...mark.switches].reverse()]) {
        const [column, row] = [block.columns.indexOf(lower), block.rows.lastIndexOf(upper)];
        const isBlank = column >= 0 && row >= 0 && !block.cells.some(([, x, y]) => x === column && y === row);
        if (isBlank) spots.push({ mark, box: { x: left + column * width, y: 10 + row * height, width, height } });
      }
    }
    if (new Set(block.rows).size < block.rows.length) {
      // Rules show which rows are the parallel trunks of one switch.
      const firsts = [...block.rows.keys()].filter((row) => row > 0 && block.rows[row] !== block.rows[row - 1]);
      addSvg(names, "path", { class: "rule", d: firsts.map((row) => `M${left} ${10 + row * height}h${block.columns.length * width}`).join("") });
    }
    for (const { name, middle } of margin ? everyFew(block.rows, height) : []) {
      addSvg(names, "text", { x: left - 4, y: 13.5 + middle, "text-anchor": "end" }, fitted(name, LOADS.mostMargin, 10));
    }
    for (const { name, middle } of everyFew(block.columns, width).filter((it) => left + it.middle - named >= 11)) {
      named = left + middle;
      const y = 14 + rows * height;
      const place = isLevel ? { x: named, y: y + 9, "text-anchor": "middle" } : { transform: `translate(${named + 3.5} ${y}) rotate(-90)`, "text-anchor": "end" };
      addSvg(names, "text", place, fitted(name, LOADS.mostMargin, 10));
    }
    left += block.columns.length * width;
  }
  for (const { trunk, box } of cells) if (trunk.marks[0]?.number <= MOST_NUMBERS) spots.push({ mark: trunk.marks[0], box });
  const taken = spots.map((it) => it.box);
  for (const { mark, box } of spots) {
    const ring = grown(box, width < 20 ? 3 : 0);
    addSvg(numbers, "rect", { class: `ring ${mark.state}`, ...ring, rx: 2 });
    // The number stands at a corner of its cell, where it hides no other fault.
    const corners = [ring.y - 15, ring.y + ring.height - 2].flatMap((y) => [ring.x + ring.width - 2, ring.x - 18].map((x) => ({ x, y, width: 20, height: 17 })));
    const isFree = (place) => place.x + place.width <= FABRIC_WIDTH + 10 && !taken.some((it) => it !== box && overlaps(it, place));
    const place = width < 20 ? corners.find(isFree) : { ...box, x: box.x + box.width - 20, width: 20 };
    if (!place) continue;
    taken.push(place);
    addNumber(numbers, mark, middleOf(place));
  }
  const paint = (loadOf, most) => {
    painted.replaceChildren();
    addCells(painted, cells, loadOf, most);
  };
  const partAt = (point) => cells.find((it) => overlaps(it.reach, { ...point, width: 0.01, height: 0.01 }))?.trunk;
  const show = ({ trunks }) => {
    const wanted = new Set(trunks);
    chosen.replaceChildren();
    const d = cells.filter((it) => wanted.has(it.trunk)).map((it) => boxPath(it.reach)).join("");
    addSvg(chosen, "path", { class: "chosen", style: "stroke-width: 1", d });
  };
  return { svg, paint, partAt, show };
}

function loadsLegend(fabric, most) {
  const box = { x: 12, y: 0, width: 14, height: 14 };
  const swatch = (fill) => (svg) => addSvg(svg, "rect", { ...box, fill, stroke: "#c3c8d0" });
  const sign = (state) => (svg) => {
    addSvg(svg, "rect", { ...box, ...(state === "faulty" || state === "doubtful" ? { class: `area ${state}` } : { fill: "#fff", stroke: "#c3c8d0" }) });
    addSvg(svg, "path", { class: `sign ${state}`, d: signPath(state, box) });
  };
  const scale = (svg) => {
    svg.setAttribute("width", 12 * IDLE_TO_BUSY.length);
    IDLE_TO_BUSY.forEach((fill, at) => addSvg(svg, "rect", { x: 12 * at, width: 12, height: 14, fill }));
  };
  const states = FABRIC_WORST_FIRST.filter((state) => state !== "cleared" && fabric.trunks.some((it) => it.state === state));
  return [...(most ? [["idle", swatch("#fff")], [`up to ${amount(most)}`, scale]] : []), ["load unknown", swatch(UNKNOWN_LOAD)],
          ...states.map((it) => [FABRIC_STATES[it], sign(it)])];
}

// Returns a drawing for each two tiers that trunks join. They share one scale.
function drawLoads(parent, fabric) {
  if (fabric.trunks.length === 0) return [];
  const most = largest(fabric.trunks.flatMap((trunk) => trunk.links.map((it) => it.bytes ?? 0)));
  let select;
  const drawings = fabric.matrices.map((matrix, at) => {
    const panel = addHtml(parent, "div", { className: "panel" });
    const title = addHtml(panel, "h3", { textContent: `Load of each trunk between ${matrix.lower} (columns) and ${matrix.upper} (rows) ` });
    if (at === 0) {
      const key = addHtml(panel, "div", { className: "key" });
      select = addHtml(addHtml(key, "label", { className: "control", textContent: "Show " }), "select", { className: "direction" });
      addLegend(key, loadsLegend(fabric, most));
    }
    return { ...drawMatrix(panel, fabric, matrix), caption: addHtml(title, "small") };
  });
  for (const name of Object.keys(LOAD_OF)) select.add(new Option(name));
  const paint = () => drawings.forEach((it) => {
    it.caption.textContent = select.value;
    it.paint(LOAD_OF[select.value], most);
  });
  select.addEventListener("change", paint);
  paint();
  return drawings;
}
