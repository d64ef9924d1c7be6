"use strict";

// A colour says how a flow compares with the median one, so an even run has one colour. Slow flows
// are shades of one blue, so nothing that lacks a figure can pass for a slow flow.
const [USUAL, SLOW, FAST] = ["#c3dcef", "#0b4a94", "#e3f3d9"];
const SHADES = {
  rate: [[0, "#071d49"], [0.5, SLOW], [0.75, "#4a97cb"], [0.93, USUAL], [1.1, USUAL], [1.5, FAST]],
  latency: [[0, FAST], [0.5, FAST], [0.8, USUAL], [1.25, USUAL], [1.6, "#4a97cb"], [2, SLOW], [3, "#071d49"]],
};
const FAILED = { colour: "#e8590c", symbol: "x-thin", sign: "×", label: "failed" };
const NO_FIGURE = { colour: "#8b8b8b", symbol: "circle-open", sign: "○", label: "starved or unconfirmed" };
const MOST_LABELS = 32;
const MOST_CELLS_WITH_FIGURES = 12;
const MOST_CELLS_WITH_SIGNS = 64;
const MOST_BORDERS = 64;
const MAP_SHARE = 0.86;

function unpack(text, Type) {
  return new Type(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
}

function fourDigits(value) {
  return value >= 9999.5 ? value.toFixed(0) : value.toPrecision(4);
}

function flowsOf(spec) {
  const [tx, rx] = [unpack(spec.tx, Uint32Array), unpack(spec.rx, Uint32Array)];
  const [values, statuses] = [unpack(spec.values, Float64Array), unpack(spec.status, Uint8Array)];
  return Array.from(values, (value, at) => {
    const state = statuses[at] >= spec.first_failure ? FAILED : Number.isNaN(value) ? NO_FIGURE : null;
    const badness = state === FAILED ? Infinity : state ? Number.MAX_VALUE : spec.high_is_good ? -value : value;
    const words = !state ? `${fourDigits(value)} ${spec.unit}`
      : `${state === FAILED ? "failed" : "no figure"}: ${spec.statuses[statuses[at]]}`;
    return { tx: tx[at], rx: rx[at], value, state, badness, words };
  });
}

// Each cell's worst flow, or null where none was tested.
function cellsOf(flows, places, block) {
  const side = Math.ceil(places.length / block);
  const cells = Array.from({ length: side }, () => Array(side).fill(null));
  for (const flow of flows) {
    const row = cells[Math.floor(places[flow.tx] / block)];
    const column = Math.floor(places[flow.rx] / block);
    if (!row[column] || flow.badness > row[column].badness) row[column] = flow;
  }
  return cells;
}

function spansOf({ order, groups }) {
  const spans = [];
  order.forEach((rank, place) => {
    if (spans.at(-1)?.name !== groups[rank]) spans.push({ name: groups[rank], first: place });
    spans.at(-1).last = place;
  });
  return spans;
}

function ticksOf(names, grouping, spans, marks) {
  if (grouping.order.length <= MOST_LABELS) {
    const label = (rank) => (marks.some((mark) => mark.rank === rank) ? `<b>▶ ${names[rank]}</b>` : names[rank]);
    return { tickvals: grouping.order.map((_, place) => place), ticktext: grouping.order.map(label) };
  }
  const shown = spans.filter((_, at) => at % Math.ceil(spans.length / MOST_LABELS) === 0);
  return { tickvals: shown.map((it) => (it.first + it.last) / 2), ticktext: shown.map((it) => it.name) };
}

function medianOf(flows) {
  const values = Float64Array.from(flows.filter((flow) => !flow.state), (flow) => flow.value).sort();
  return values[values.length >> 1];
}

function cellTraces(spec, flows, cells) {
  const { block } = spec;
  const centre = (index) => index * block + (block - 1) / 2;
  const each = (take) => cells.map((row) => row.map(take));
  const common = { type: "heatmap", x0: centre(0), dx: block, y0: centre(0), dy: block, hoverinfo: "skip",
                   xgap: cells.length <= MOST_LABELS ? 1 : 0, ygap: cells.length <= MOST_LABELS ? 1 : 0 };
  const shades = spec.high_is_good ? SHADES.rate : SHADES.latency;
  const [median, [most]] = [medianOf(flows) || 1, shades.at(-1)];
  const traces = [{
    ...common, name: "figures", z: each((flow) => (flow && !flow.state ? flow.value : null)), zmin: 0, zmax: most * median,
    colorscale: shades.map(([times, shade]) => [times / most, shade]),
    showscale: flows.some((flow) => !flow.state),
    colorbar: { title: { text: `${spec.quantity} of ${block > 1 ? "the worst" : "a"} flow, ${spec.unit}`, side: "right" }, thickness: 14,
                len: MAP_SHARE, y: 0, yanchor: "bottom", exponentformat: "none", outlinewidth: 0 },
    hoverinfo: "text",
    hovertext: each((flow) => (!flow ? "not tested" : `${block > 1 ? "the worst of this block:<br>" : ""}` +
      `${spec.names[flow.tx]} → ${spec.names[flow.rx]}<br>${flow.words}`)),
  }];
  const placed = cells.flatMap((row, y) => row.flatMap((flow, x) => (flow ? [{ flow, x: centre(x), y: centre(y) }] : [])));
  const overlay = (chosen, more) => ({ type: "scatter", x: chosen.map((it) => it.x), y: chosen.map((it) => it.y), hoverinfo: "skip", ...more });
  for (const state of [FAILED, NO_FIGURE]) {
    const chosen = placed.filter((it) => it.flow.state === state);
    if (chosen.length === 0) continue;
    traces.push({ ...common, name: state.label, z: each((flow) => (flow?.state === state ? 1 : null)),
                  colorscale: [[0, state.colour], [1, state.colour]], showscale: false });
    if (cells.length > MOST_CELLS_WITH_SIGNS) continue;
    const size = Math.min(18, 320 / cells.length);
    traces.push(overlay(chosen, { mode: "markers", marker: { symbol: state.symbol, size, color: "#fff", line: { color: "#fff", width: 1.5 } } }));
  }
  if (cells.length <= MOST_CELLS_WITH_FIGURES) {
    const chosen = placed.filter((it) => !it.flow.state);
    const isDark = ({ flow }) => (spec.high_is_good ? flow.value < 0.72 * median : flow.value > 1.65 * median);
    traces.push(overlay(chosen, { mode: "text", text: chosen.map((it) => fourDigits(it.flow.value)),
      textfont: { size: cells.length > 8 ? 10 : 12, color: chosen.map((it) => (isDark(it) ? "#fff" : "#111")) } }));
  }
  return traces;
}

// The lowest and the highest total of each block, and those that a finding names.
function extremesOf(dots, block, named) {
  const blocks = gather(dots, (it) => Math.floor(it.place / block));
  const ends = [...blocks.values()].flatMap((its) => [its.sort((a, b) => a.total - b.total)[0], its.at(-1)]);
  return [...new Set([...ends, ...dots.filter((it) => named.has(it.rank))])];
}

function totalTraces(spec, order) {
  return Object.entries(spec.totals).map(([side, packed]) => {
    const totals = unpack(packed, Float64Array);
    const all = order.map((rank, place) => ({ rank, place, total: totals[rank] })).filter((it) => !Number.isNaN(it.total));
    const named = new Set(spec.marks.filter((mark) => mark.side === side).map((mark) => mark.rank));
    const known = spec.has_every_dot ? all : extremesOf(all, spec.block, named);
    const [places, values] = [known.map((it) => it.place), known.map((it) => it.total)];
    return {
      type: "scatter", mode: "markers", name: side, cliponaxis: false, hoverinfo: "text",
      ...(side === "tx" ? { x: values, y: places, xaxis: "x2" } : { x: places, y: values, yaxis: "y2" }),
      marker: { size: known.map((it) => (named.has(it.rank) ? 10 : order.length > 256 ? 5 : 7)), opacity: 1,
                color: known.map((it) => (named.has(it.rank) ? "#111" : "#2b7bba")), line: { width: 0 } },
      hovertext: known.map((it) => `${spec.names[it.rank]} ${side === "tx" ? "sent" : "received"} ${fourDigits(it.total)} ${spec.total_unit}`),
    };
  });
}

function layoutOf(spec, grouping, places, traces) {
  const count = places.length;
  const spans = spansOf(grouping);
  const share = spec.high_is_good ? MAP_SHARE : 1;
  const ticks = (side) => ticksOf(spec.names, grouping, spans, spec.marks.filter((mark) => mark.side === side));
  const edge = { showgrid: false, zeroline: false, automargin: true,
                 domain: [0, share], showline: true, mirror: true, linecolor: "#9ca3af", ticks: "outside", ticklen: 3 };
  const total = (side, text) => {
    const values = traces.find((trace) => trace.name === side)?.[side === "tx" ? "x" : "y"] ?? [];
    const most = values.reduce((a, b) => Math.max(a, b), 0) || 1;
    return { domain: [share + 0.02, 1], range: [0, most * 1.1], nticks: 3, gridcolor: "#e5e7eb", zerolinecolor: "#9ca3af",
             exponentformat: "none", tickfont: { size: 10 }, title: { text, font: { size: 11 }, standoff: 4 } };
  };
  const borders = spans.length < count && spans.length <= MOST_BORDERS ? spans.slice(1).map((it) => it.first - 0.5) : [];
  const line = { color: "#374151", width: 0.7 };
  return {
    height: Math.min(820, 380 + 30 * count), margin: { l: 90, r: 90, t: 34, b: 70 }, showlegend: false, hovermode: "closest", hoverdistance: 3,
    xaxis: { ...edge, ...ticks("rx"), range: [-0.5, count - 0.5], title: { text: `receiver, by ${grouping.name}`, standoff: 8 } },
    yaxis: { ...edge, ...ticks("tx"), range: [count - 0.5, -0.5], title: { text: `sender, by ${grouping.name}`, standoff: 8 } },
    ...(spec.high_is_good && { xaxis2: { ...total("tx", `sent, ${spec.total_unit}`), anchor: "y" }, yaxis2: { ...total("rx", `received,<br>${spec.total_unit}`), anchor: "x" } }),
    shapes: borders.flatMap((at) => [{ type: "line", x0: at, x1: at, y0: -0.5, y1: count - 0.5, line },
                                     { type: "line", y0: at, y1: at, x0: -0.5, x1: count - 0.5, line }]),
    // Where each endpoint has a label, that is marked instead.
    annotations: (count > MOST_LABELS ? spec.marks : []).map(({ rank, side }) => ({
      text: `<b>${spec.names[rank]}</b>`, bgcolor: "#fff", bordercolor: "#111", font: { size: 11 }, arrowhead: 2, arrowwidth: 1.2,
      ...(side === "rx" ? { x: places[rank], yref: "paper", y: 1, ax: 0, ay: -22 }
                        : { y: places[rank], xref: "paper", x: share, ax: -24, ay: places[rank] < count / 2 ? 24 : -24, xanchor: "right" }),
    })),
  };
}

function addKey(element, spec, flows, redraw) {
  const key = Object.assign(document.createElement("div"), { className: "key" });
  if (spec.groupings.length > 1) {
    const label = Object.assign(document.createElement("label"), { className: "control", textContent: "Group by " });
    const select = label.appendChild(Object.assign(document.createElement("select"), { className: "grouping" }));
    for (const { name } of spec.groupings) select.add(new Option(name));
    select.addEventListener("change", () => redraw(spec.groupings[select.selectedIndex]));
    key.append(label);
  }
  const untested = { colour: "#fff", sign: "", label: "not tested" };
  const median = medianOf(flows);
  const compared = median === undefined ? [] : [
    { colour: USUAL, sign: "", label: `near the median${spec.block > 1 ? " block" : ""}, ${fourDigits(median)} ${spec.unit}` },
    { colour: SLOW, sign: "", label: "half as fast" },
    { colour: FAST, sign: "", label: "much faster" },
  ];
  const rare = flows.some((flow) => flow.state === NO_FIGURE) ? [NO_FIGURE] : [];
  for (const { colour, sign, label } of [...compared, FAILED, ...rare, untested]) {
    const swatch = Object.assign(document.createElement("i"), { textContent: sign });
    swatch.style.background = colour;
    key.appendChild(document.createElement("span")).append(swatch, label);
  }
  element.before(key);
}

function drawHeatMap(element, figures) {
  // All heat maps of a run share its endpoints' names and groupings.
  const spec = { ...figures, ...JSON.parse(element.closest(".run").querySelector(".endpoints").textContent) };
  const flows = flowsOf(spec);
  const redraw = (grouping) => {
    const places = [];
    grouping.order.forEach((rank, place) => { places[rank] = place; });
    const data = [...cellTraces(spec, flows, cellsOf(flows, places, spec.block)), ...totalTraces(spec, grouping.order)];
    plot(element, { data, layout: layoutOf(spec, grouping, places, data) });
  };
  addKey(element, spec, flows, redraw);
  redraw(spec.groupings[0]);
}
