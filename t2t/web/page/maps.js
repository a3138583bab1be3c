// A product's attention, as tables whose labels stay in sight, and as pictures to save.

function mostAttendedRecord(product, index) {
  const totals = product.records.map(() => 0);
  Object.values(product.maps).at(-1)?.[index].forEach((weight, cell) => (totals[product.cells[cell][0]] += weight));
  return totals.some(Boolean) ? totals.indexOf(Math.max(...totals)) : -1;
}

const shade = (percent) => `rgba(23, 78, 166, ${0.04 + 0.0096 * percent})`;
const LEGEND = "Percent of each word's attention that went to each cell. Under 5 is blank.";

function drawMap(canvas, product, weights) {
  const step = 26, left = 190, top = 90;
  const width = Math.max(left + step * product.words.length, 420);
  const height = top + step * (product.cells.length + 1);
  const scale = Math.min(2, 16000 / Math.max(width, height));
  Object.assign(canvas, { width: width * scale, height: height * scale }).style.width = `${width}px`;
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  Object.assign(pen, { fillStyle: "white", font: "11px system-ui, sans-serif", textBaseline: "middle", textAlign: "center" });
  pen.fillRect(0, 0, width, height);
  weights.forEach((column, x) => column.forEach((percent, y) => {
    pen.fillStyle = shade(percent);
    pen.fillRect(left + x * step, top + y * step, step - 1, step - 1);
    pen.fillStyle = percent > 55 ? "white" : "#1c2430";
    if (percent >= 5) pen.fillText(percent, left + (x + 0.5) * step - 0.5, top + (y + 0.5) * step);
  }));
  const cut = (label, most) => (label.length > most ? `${label.slice(0, most - 1)}…` : label);
  Object.assign(pen, { fillStyle: "#1c2430", textAlign: "right" });
  product.cells.forEach(([record, token], y) => {
    const label = `${cut(product.records[record][0], 17)}: ${cut(token, 15)}`;
    pen.fillText(label, left - 4, top + (y + 0.5) * step, left - 6);
  });
  pen.fillText(LEGEND, width - 4, height - step / 2);
  pen.rotate(Math.PI / 2);
  product.words.forEach((word, x) => pen.fillText(cut(word.trim(), 15), top - 4, -left - (x + 0.5) * step, top - 6));
}

function showMap(parent, product, weights) {
  const table = add(add(parent, "div", { className: "map", tabIndex: 0 }), "table");
  const head = add(add(table, "thead"), "tr");
  for (const word of ["", ...product.words]) add(add(head, "th"), "span", { textContent: word.trim() });
  product.cells.forEach(([record, token], cell) => {
    const line = add(table, "tr");
    add(line, "th", { textContent: `${product.records[record][0]}: ${token}` });
    for (const { [cell]: percent } of weights) {
      const { style } = add(line, "td", { textContent: percent >= 5 ? percent : "" });
      style.background = shade(percent);
      style.color = percent > 55 ? "white" : "";
    }
  });
}

// The map that the model uses comes first.
function showMaps(parent, product) {
  const legend = note(parent, LEGEND, "note legend");
  for (const percent of [0, 25, 50, 75, 100]) {
    Object.assign(add(legend, "span", String(percent)).style, { background: shade(percent), color: percent > 55 ? "white" : "" });
  }
  for (const [name, weights] of Object.entries(product.maps).reverse()) {
    const figure = add(parent, "figure");
    const caption = add(figure, "figcaption", { textContent: `${name} attention` });
    showMap(figure, product, weights);
    add(caption, "button", { textContent: "Save PNG" }).onclick = () => {
      const canvas = document.createElement("canvas");
      drawMap(canvas, product, weights);
      download(`row-${product.line}-${name}.png`, canvas.toDataURL());
    };
  }
}
