"use strict";
// Every name and value is the user's text, so it only ever goes in through textContent.
const byId = (id) => document.getElementById(id);
const controls = [...document.querySelectorAll(".controls :is(select, input)")];
const explorer = byId("explorer") && JSON.parse(byId("explorer").textContent);
const ROWS_LISTED = 200;
let current = 0; // the shown row, as a place in explorer.rows
let matches = [];

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  return Object.assign(element, { textContent: text, className });
}

function unpack(text) {
  return text && new Float32Array(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
}

function format(value) {
  const size = Math.abs(value);
  if (Number.isNaN(value)) return "–";
  const digits = size >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  const isExtreme = size && (size < 1e-6 || size >= 1e15);
  return (isExtreme ? value.toExponential(1) : (value || 0).toLocaleString("en", digits)).replace(/^-/, "−");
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

function findRows() {
  const wanted = byId("search").value.trim().toLowerCase();
  const filter = explorer.filters[byId("filter").value];
  const { values, sign } = explorer.audit[byId("sort").value];
  const isExact = (i) => explorer.rows[i].name.toLowerCase() === wanted;
  const key = (i) => (Number.isNaN(values[i]) ? Infinity : sign * values[i]);
  const isWanted = (row) => row.name.toLowerCase().includes(wanted) || row.id === wanted;
  matches = [...explorer.rows.keys()].filter((i) => isWanted(explorer.rows[i]) && (!filter || filter.values[i]));
  matches.sort((a, b) => (wanted && isExact(b) - isExact(a)) || key(a) - key(b) || a - b);
  if (!matches.includes(current)) current = matches[0] ?? current;
}

function showList() {
  const list = byId("row-list");
  const sorted = explorer.audit[byId("sort").value];
  const first = Math.max(0, Math.floor(matches.indexOf(current) / ROWS_LISTED) * ROWS_LISTED);
  const listed = matches.slice(first, first + ROWS_LISTED);
  const scrolled = list.scrollTop;
  list.replaceChildren();
  for (const i of listed) {
    const link = add(list, "a");
    Object.assign(link, { href: `#row=${explorer.rows[i].position}`, tabIndex: -1, ariaCurrent: i === current });
    add(link, "span", explorer.rows[i].name);
    add(link, "small", format(sorted.values[i]));
  }
  const chosen = list.querySelector("[aria-current=true]");
  if (chosen) list.scrollTop = Math.min(Math.max(scrolled, chosen.offsetTop + chosen.offsetHeight - list.clientHeight), chosen.offsetTop);
  const part = listed.length < matches.length ? `${first + 1} to ${first + listed.length} of ` : "";
  byId("matches").textContent = `${part}${format(matches.length)} row${matches.length === 1 ? "" : "s"}, by ${sorted.title}`;
  byId("wanted").textContent = byId("search").value.trim() || "NAME";
  byId("no-row").hidden = matches.length > 0;
  byId("found").hidden = matches.length === 0;
}

// One of the row's tables. Values that are only rounding error become 0.
function tableOf(numbers, table) {
  const width = explorer.features.length;
  const values = [...numbers.subarray(table * width, (table + 1) * width)];
  const noise = 1e-10 * values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  return values.map((value) => (Math.abs(value) > noise ? value : 0));
}

const relative = (values) => {
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  return values.map((value) => value / largest);
};

// The lines of the table, each with the features that it sums.
function linesOf(row, columns, cells) {
  const names = row.features ?? explorer.features;
  const weights = columns.map((column) => relative(column.values));
  const weight = names.map((_, j) => Math.max(...weights.map((own) => Math.abs(own[j]))));
  const order = [...names.keys()].sort((a, b) => weight[b] - weight[a]);
  const count = byId("all-features").checked || order.length <= explorer.shown + 1 ? order.length : explorer.shown;
  const lines = order.slice(0, count).map((j) => ({ name: names[j], cell: row.features ? "" : cells[j], features: [j] }));
  const rest = order.slice(count);
  return rest.length ? [...lines, { name: `${rest.length} other features`, cell: "together", features: rest }] : lines;
}

// Each column's bars as [from, to]: one after the other from its base value, or else each from 0.
function spansOf(column, lines) {
  let reached = column.base?.[current] ?? 0;
  return lines.map((line) => {
    const value = line.features.reduce((sum, j) => sum + column.values[j], 0);
    return column.base ? [reached, (reached += value), value] : [0, value, value];
  });
}

function addBar(line, column, from, to, text, kind) {
  const cell = add(add(line, "td"), "div");
  const place = (value) => (100 * (value - column.low)) / (column.high - column.low || 1);
  add(cell, "span", text);
  const track = add(cell, "span", "", "lane");
  track.style.setProperty("--mark", `${place(column.base ? explorer.output[current] : 0)}%`);
  Object.assign(add(track, "i", "", kind).style, {
    marginLeft: `${place(Math.min(from, to))}%`,
    width: `${Math.abs(place(to) - place(from))}%`,
  });
}

function showTable(row, columns, lines) {
  const table = byId("row-table");
  const addLine = (parent, name, note) => {
    const line = add(parent, "tr");
    add(add(line, "th", name), "small", note);
    return line;
  };
  const addPoints = (parent, name, note, valueOf) => {
    const line = addLine(parent, name, note);
    for (const column of columns) {
      if (column.base) addBar(line, column, valueOf(column), valueOf(column), format(valueOf(column)), "point");
      else add(line, "td");
    }
  };
  table.replaceChildren();
  table.style.setProperty("--columns", columns.length);
  const head = addLine(add(table, "thead"), "feature", "");
  for (const column of columns) add(add(head, "th", column.name), "small", column.note || column.unit);
  const hasBase = columns.some((column) => column.base);
  if (hasBase) addPoints(add(table, "tbody"), "base value", "before any feature is known", (column) => column.base[current]);
  const body = add(table, "tbody", "", "features");
  lines.forEach(({ name, cell }, place) => {
    const line = addLine(body, name, cell);
    for (const column of columns) {
      const [from, to, value] = column.spans[place];
      const kind = column.unit === "importances" ? "" : value > 0 ? "up" : "down";
      addBar(line, column, from, to, `${value > 0 && kind ? "+" : ""}${format(value)}`, kind);
    }
  });
  const foot = add(table, "tbody", "", "audit");
  if (hasBase) addPoints(foot, "sum", `the model gives ${row.facts[1]}`, (column) => column.spans.at(-1)?.[1] ?? column.base[current]);
  const axis = addLine(foot, "", "");
  for (const column of columns) {
    const ends = add(add(add(axis, "td"), "div"), "span", "", "ends");
    for (const end of [column.low, column.high]) add(ends, "small", format(end));
  }
  const audited = explorer.audit.filter((one) => columns.some((column) => column.name === one.explainer));
  for (const title of new Set(audited.map((one) => one.title))) {
    const line = addLine(foot, title, audited.find((one) => one.title === title).scale);
    for (const { name } of columns) {
      add(line, "td", format(audited.find((one) => one.title === title && one.explainer === name)?.values[current] ?? NaN));
    }
  }
  byId("axis").textContent = hasBase
    ? `The axis is ${row.facts[0]}, and the upright line is the model's output. Orange raises it, and blue lowers it.`
    : `The bars start at 0, and are about ${row.facts[0]}.`;
}

function showSentences(row, columns) {
  byId("sentences").replaceChildren();
  for (const column of row.pieces ? columns : []) {
    add(byId("sentences"), "small", column.name);
    const sentence = Object.assign(add(byId("sentences"), "p", "", "sentence"), { dir: "auto" });
    const shares = relative(column.values);
    for (const [text, j] of row.pieces) {
      const share = shares[j] ?? 0;
      add(sentence, "span", text).style.background = `rgb(${share > 0 ? "230 159 0" : "86 180 233"} / ${Math.abs(share)})`;
    }
  }
}

function showTrace(row, cells) {
  byId("reasoning").hidden = !row.steps;
  if (!row.steps) return;
  const inputs = explorer.inputs.map((j) => `${explorer.features[j]} = ${cells[j]}`);
  const steps = row.steps.map((step, place) => {
    const [formula, result] = [explorer.steps[step], ` = ${row.results[place]}`];
    return formula.endsWith(result) ? formula : formula + result;
  });
  byId("trace").textContent = [inputs.join(", "), "", ...steps, row.rule ?? ""].join("\n").trim();
  byId("otherwise").hidden = !row.otherwise;
  byId("otherwise").textContent = row.otherwise;
  byId("counterfactual").textContent = row.notes;
}

function showRow() {
  const row = explorer.rows[current];
  const numbers = unpack(row.numbers);
  const cells = explorer.levels.map((levels, j) => levels[numbers.at(j - explorer.levels.length)]);
  const view = explorer.views[byId("view").selectedIndex];
  const columns = view.columns.map((column) => ({ ...column, values: tableOf(numbers, column.table) }));
  const lines = linesOf(row, columns, cells);
  for (const column of columns) column.spans = spansOf(column, lines);
  for (const column of columns) {
    // Columns in one unit share an axis.
    const alike = columns.filter((other) => other.unit === column.unit && !other.base === !column.base);
    const ends = alike.flatMap((other) => other.spans.flatMap(([from, to]) => [from, to]));
    ends.push(...(column.base ? [explorer.output[current], column.base[current]] : [0]));
    Object.assign(column, { low: Math.min(...ends), high: Math.max(...ends) });
  }
  byId("row-name").textContent = `Row ${row.name}`;
  byId("facts").textContent = `Here ${row.facts[0]} is ${row.facts[1]}. ${row.facts[2]}`;
  byId("words").textContent = row.words;
  showSentences(row, columns);
  showTable(row, columns, lines);
  showTrace(row, cells);
}

// The choices are kept in the browser's history, so that Back and Reload bring them all back together.
function show() {
  if (byId("metric")) showMatrix();
  if (explorer) {
    findRows();
    showList();
    showRow();
  }
  const choices = controls.map((control) => (control.type === "checkbox" ? control.checked : control.value));
  history.replaceState({ current, choices }, "");
}

function placeOf(hash) {
  return explorer ? explorer.rows.findIndex((row) => `#row=${row.position}` === hash) : -1;
}

function followLink() {
  if (placeOf(location.hash) >= 0) {
    current = placeOf(location.hash);
    byId("search").value = byId("filter").value = "";
  }
  show();
  if (placeOf(location.hash) >= 0) byId("rows").scrollIntoView();
}

function restore() {
  // The file may have been written again since, with other rows and choices.
  const state = history.state;
  if (state?.choices.length !== controls.length) return followLink();
  current = state.current < explorer?.rows.length ? state.current : 0;
  controls.forEach((control, place) => {
    control[control.type === "checkbox" ? "checked" : "value"] = state.choices[place];
    if (control.selectedIndex < 0) control.selectedIndex = 0;
  });
  show();
}

if (explorer) {
  explorer.output = unpack(explorer.output);
  for (const one of [...explorer.audit, ...explorer.filters]) one.values = unpack(one.values);
  for (const column of explorer.views.flatMap((view) => view.columns)) column.base = unpack(column.base);
  byId("row-view").hidden = false;
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    byId(id).addEventListener("click", () => {
      current = matches.at((matches.indexOf(current) + step) % matches.length);
      show();
    });
  }
  for (const id of ["search", "sort", "filter"]) {
    byId(id).addEventListener("input", () => {
      findRows();
      current = matches[0] ?? current;
    });
  }
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#row=']");
    if (link?.closest("#row-list")) {
      event.preventDefault();
      current = placeOf(link.hash);
      show();
    } else if (link && link.hash === location.hash) followLink();
  });
}
for (const control of controls) control.addEventListener("input", show);
addEventListener("hashchange", restore);
restore();
