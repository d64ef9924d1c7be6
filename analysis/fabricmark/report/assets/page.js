"use strict";

function plot(element, { data, layout }) {
  const font = { family: "system-ui, sans-serif", size: 12, color: "#1f2937" };
  const buttons = [["toImage", "zoom2d", "pan2d", "resetScale2d"]];
  return Plotly.react(element, data, { font, hoverlabel: { namelength: -1 }, ...layout },
                      { displaylogo: false, modeBarButtons: buttons });
}

function draw(figure) {
  if (figure.dataset.drawn) return;
  figure.dataset.drawn = "true";
  const spec = JSON.parse(figure.querySelector("script").textContent);
  const element = figure.querySelector(".drawing");
  if (spec.heat_map) drawHeatMap(element, spec.heat_map);
  else if (spec.fabric) drawFabric(element, spec.fabric);
  else plot(element, spec);
}

for (const group of document.querySelectorAll(".charts")) {
  const figures = [...group.querySelectorAll("figure")];
  const picker = group.querySelector("select");
  const run = group.closest(".run");
  const show = () => figures.forEach((figure, index) => {
    figure.hidden = picker !== null && index !== picker.selectedIndex;
    // A chart takes its width from the page, so it waits until its run is unfolded.
    if (!figure.hidden && run?.open !== false) draw(figure);
  });
  run?.addEventListener("toggle", show);
  picker?.addEventListener("change", show);
  show();
}

// A link to a folded run unfolds it.
for (const link of document.querySelectorAll("nav a")) {
  const target = document.getElementById(link.hash.slice(1));
  if (target?.matches("details")) link.addEventListener("click", () => { target.open = true; });
}

// Paper cannot be unfolded. An appendix is printed only if the reader has unfolded it.
let foldedBeforePrint = [];
addEventListener("beforeprint", () => {
  foldedBeforePrint = [...document.querySelectorAll("details:not([open], .appendix)")];
  for (const details of foldedBeforePrint) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of foldedBeforePrint) details.open = false;
});
