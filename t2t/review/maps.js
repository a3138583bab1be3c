// A row's attention, as tables whose labels stay in sight, and as pictures to save.

function mostAttendedRecord(row, index) {
  const totals = row.records.map(() => 0);
  Object.values(row.maps).at(-1)?.[index].forEach((weight, cell) => (totals[row.cells[cell][0]] += weight));
  return totals.some(Boolean) ? totals.indexOf(Math.max(...totals)) : -1;
}

function drawMap(canvas, row, weights) {
  const step = 26, left = 190, top = 90;
  const width = left + step * row.words.length;
  const height = top + step * row.cells.length;
  const scale = Math.min(2, 16000 / Math.max(width, height));
  Object.assign(canvas, { width: width * scale, height: height * scale }).style.width = `${width}px`;
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  Object.assign(pen, { fillStyle: "white", font: "11px system-ui, sans-serif", textBaseline: "middle", textAlign: "center" });
  pen.fillRect(0, 0, width, height);
  weights.forEach((column, x) => column.forEach((percent, y) => {
    pen.fillStyle = `rgba(23, 78, 166, ${0.04 + 0.0096 * percent})`;
    pen.fillRect(left + x * step, top + y * step, step - 1, step - 1);
    pen.fillStyle = percent > 55 ? "white" : "#1c2430";
    if (percent >= 5) pen.fillText(percent, left + (x + 0.5) * step - 0.5, top + (y + 0.5) * step);
  }));
  const cut = (label, most) => (label.length > most ? `${label.slice(0, most - 1)}…` : label);
  Object.assign(pen, { fillStyle: "#1c2430", textAlign: "right" });
  row.cells.forEach(([record, token], y) => {
    const label = `${cut(row.records[record][0], 17)}: ${cut(token, 15)}`;
    pen.fillText(label, left - 4, top + (y + 0.5) * step, left - 6);
  });
  pen.rotate(-Math.PI / 2);
  pen.textAlign = "left";
  row.words.forEach((word, x) => pen.fillText(cut(word.trim(), 15), 4 - top, left + (x + 0.5) * step, top - 6));
}

function showMap(parent, row, weights) {
  const table = add(add(parent, "div", { className: "map", tabIndex: -1 }), "table");
  const head = add(add(table, "thead"), "tr");
  for (const word of ["", ...row.words]) add(add(head, "th"), "span", { textContent: word.trim() });
  row.cells.forEach(([record, token], cell) => {
    const line = add(table, "tr");
    add(line, "th", { textContent: `${row.records[record][0]}: ${token}` });
    for (const { [cell]: percent } of weights) {
      const { style } = add(line, "td", { textContent: percent >= 5 ? percent : "" });
      style.background = `rgba(23, 78, 166, ${0.04 + 0.0096 * percent})`;
      style.color = percent > 55 ? "white" : "";
    }
  });
}

// The map that the model uses comes first.
function showMaps(parent, row) {
  for (const [name, weights] of Object.entries(row.maps).reverse()) {
    const figure = add(parent, "figure");
    const caption = add(figure, "figcaption", { textContent: `${name} attention` });
    showMap(figure, row, weights);
    add(caption, "button", { textContent: "Save PNG", tabIndex: -1 }).onclick = () => {
      const canvas = document.createElement("canvas");
      drawMap(canvas, row, weights);
      download(`row-${row.number}-${name}.png`, canvas.toDataURL());
    };
  }
}
