"use strict";
// Every name and value is the user's text, so it only ever goes in through textContent.
const byId = (id) => document.getElementById(id);

function add(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function showMatrix() {
  let shown = null;
  for (const matrix of document.querySelectorAll(".matrix")) {
    const { unit, metric, k } = matrix.dataset;
    matrix.hidden = !(unit === byId("unit").value && metric === byId("metric").value && (!k || k === byId("k").value));
    if (!matrix.hidden) shown = matrix;
  }
  byId("k").disabled = shown?.dataset.k === "";
  byId("no-matrix").hidden = shown !== null;
}

function addBar(line, value, largest, colour) {
  const cell = add(add(line, "td"), "div");
  const size = Math.abs(value);
  add(cell, "span", (size && size < 1e-3 ? value.toExponential(1) : String(value)).replace(/^-/, "−"));
  const width = largest ? (50 * size) / largest : 0;
  const bar = add(add(cell, "span"), "i");
  Object.assign(bar.style, { background: colour, width: `${width}%`, marginLeft: `${value < 0 ? 50 - width : 50}%` });
}

function showRow(explorer) {
  const position = byId("row").selectedIndex;
  const row = explorer.rows[position];
  const view = explorer.views[byId("view").selectedIndex];
  const columns = row.views[byId("view").selectedIndex];
  // Columns in one unit share a scale.
  const unitOf = (c) => view.units[c];
  const largest = columns.map((_, c) => Math.max(...columns.filter((_, o) => unitOf(o) === unitOf(c)).flat().map(Math.abs)));
  const table = byId("row-table");
  table.replaceChildren();
  const head = add(table, "tr");
  add(head, "th", "feature");
  view.columns.forEach((name, c) => add(add(head, "th", name), "small", unitOf(c)));
  row.features.forEach((feature, f) => {
    const line = add(table, "tr");
    add(add(line, "th", explorer.features[feature]), "small", row.cells[f]);
    columns.forEach((values, c) => addBar(line, values[f], largest[c], view.colours[c]));
  });
  byId("facts").textContent = `Row ${row.id}. ${row.facts}`;
  byId("words").textContent = row.words.join("; ");
  byId("reasoning").hidden = !row.reasoning;
  byId("trace").textContent = row.reasoning?.trace;
  byId("counterfactual").textContent = row.reasoning?.notes;
}

if (byId("metric")) {
  for (const id of ["metric", "k", "unit"]) byId(id).addEventListener("change", showMatrix);
  showMatrix();
}

if (byId("explorer")) {
  const explorer = JSON.parse(byId("explorer").textContent);
  const count = explorer.rows.length;
  const dag = document.querySelector(".dag");
  if (dag) document.querySelector("#reasoning .columns").append(dag.cloneNode(true));
  for (const id of ["row", "view"]) byId(id).addEventListener("change", () => showRow(explorer));
  for (const [id, step] of [["previous", count - 1], ["next", 1]]) {
    byId(id).addEventListener("click", () => {
      byId("row").selectedIndex = (byId("row").selectedIndex + step) % count;
      showRow(explorer);
    });
  }
  showRow(explorer);
}
