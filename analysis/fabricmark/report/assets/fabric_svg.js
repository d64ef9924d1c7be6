"use strict";

// What both drawings of the fabric use. A name enters the page only as the text of an element.

const FABRIC_WIDTH = 1080;
const FABRIC_STATES = { faulty: "faulty", doubtful: "doubtful", uncrossed: "never seen crossed",
                        open: "crossed and not cleared", cleared: "cleared" };
const FABRIC_WORST_FIRST = Object.keys(FABRIC_STATES);

function addSvg(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function addHtml(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function gather(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const inFull = (count) => count.toLocaleString("en-US");
const worstState = (states) => FABRIC_WORST_FIRST.find((state) => states.includes(state));

function amount(bytes) {
  if (bytes === null) return "unknown";
  const rounded = Number(bytes.toPrecision(3));
  const power = Math.min(6, Math.floor(Math.log10(Math.max(rounded, 1)) / 3));
  return `${Number((rounded / 1000 ** power).toPrecision(3))} ${" kMGTPE"[power].trim()}B`;
}

const textGauge = document.createElement("canvas").getContext("2d");
function textWidth(text, size = 11, weight = 400) {
  textGauge.font = `${weight} ${size}px system-ui, sans-serif`;
  return textGauge.measureText(text).width;
}

// Cuts the middle out of a text that is too wide, since names differ most at their ends.
function fitted(text, width, size = 11) {
  const letters = [...text];
  let [shown, kept] = [text, Math.min(letters.length, Math.ceil(width / 2))];
  while (kept > 2 && textWidth(shown, size) > width) {
    --kept;
    shown = `${letters.slice(0, kept >> 1).join("")}…${letters.slice((kept >> 1) - kept).join("")}`;
  }
  return shown;
}

function boxPath({ x, y, width, height }) {
  return `M${x.toFixed(2)} ${y.toFixed(2)}h${width.toFixed(2)}v${height.toFixed(2)}h${(-width).toFixed(2)}z`;
}

const middleOf = ({ x, y, width, height }) => ({ x: x + width / 2, y: y + height / 2 });
const grown = ({ x, y, width, height }, by) => ({ x: x - by, y: y - by, width: width + 2 * by, height: height + 2 * by });
const overlaps = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

// A faulty part's number stands in a square, and a doubtful one's in a circle.
function addNumber(parent, mark, { x, y }) {
  const width = Math.max(17, 6 + 7 * String(mark.number).length);
  const group = addSvg(parent, "g", { class: mark.state });
  addSvg(group, "rect", { class: "spot", x: x - width / 2, y: y - 8.5, width, height: 17, rx: mark.state === "faulty" ? 2 : 8.5 });
  addSvg(group, "text", { class: "number", x, y: y + 3.5, "text-anchor": "middle" }, mark.number);
  return group;
}

// Each entry has its words, and a function that draws its sample.
function addLegend(parent, entries) {
  for (const [words, draw] of entries) {
    const entry = addHtml(parent, "span");
    if (draw) draw(addSvg(entry, "svg", { width: 26, height: 14 }));
    entry.append(words);
  }
}

function addPatterns(parent) {
  const defs = addSvg(parent, "svg", { class: "defs", width: 0, height: 0 });
  const pattern = (id, ground, side = 5, angle = 45) => {
    const made = addSvg(defs, "pattern", { id, width: side, height: side, patternUnits: "userSpaceOnUse", patternTransform: `rotate(${angle})` });
    addSvg(made, "rect", { width: side, height: side, fill: ground });
    return made;
  };
  addSvg(pattern("fabric-hatch", "#fff"), "rect", { width: 1.1, height: 5, fill: "#b0b6bf" });
  addSvg(pattern("fabric-stripes", "#fff", 3, 0), "rect", { width: 1, height: 3, fill: "#c3c8d0" });
  addSvg(pattern("fabric-dots", "#f8f3df"), "circle", { cx: 2.5, cy: 2.5, r: 0.9, fill: "#8a7a45" });
}
