"use strict";
// Draws the charts. Text reaches the page only through textContent and append.

const GAP = 255, MI = 2 ** 20, DAY = 86400;

function element(name, attributes = {}, ...children) {
  return fill(document.createElement(name), attributes, children);
}

function shape(name, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// unpack undoes pack in html_row.go. A column with no sample is null.
function unpack(text, top) {
  return Array.from(atob(text), c => c.charCodeAt(0) === GAP ? null : top * (c.charCodeAt(0) / (GAP - 1)) ** 2);
}

function decode(data) {
  return {
    ...data,
    peaks: unpack(data.peaks, data.top),
    means: data.means && unpack(data.means, data.top),
    levels: (data.levels ?? []).map(([kind, name, amount, text]) =>
      ({kind, name, amount: Number(amount), text, style: `level ${kind}${name.startsWith("recommended") ? " withheld" : ""}`})),
    kills: data.kills ?? [],
    from: Number(document.body.dataset.from),
    to: Number(document.body.dataset.to),
  };
}

function quantity(resource, amount) {
  const short = n => String(Number(n.toFixed(2)));
  if (amount === 0) return "0";
  if (resource === "cpu") return amount >= 1000 ? short(amount / 1000) : (amount < 10 ? short(amount) : Math.round(amount)) + "m";
  return amount >= 1024 * MI ? short(amount / 1024 / MI) + "Gi" : (amount < 10 * MI ? short(amount / MI) : Math.round(amount / MI)) + "Mi";
}

function date(seconds, withTime) {
  const time = withTime ? {hour: "2-digit", minute: "2-digit", hourCycle: "h23"} : {};
  return new Date(seconds * 1000).toLocaleString("en-US", {timeZone: "UTC", month: "short", day: "numeric", ...time});
}

// gridStep returns a round spacing that gives at most five lines.
function gridStep(resource, ceiling) {
  if (resource === "memory") return 2 ** Math.ceil(Math.log2(Math.max(ceiling, MI) / 5));
  const power = 10 ** Math.floor(Math.log10(ceiling / 5));
  return [1, 2, 2.5, 5, 10].map(n => n * power).find(step => 5 * step >= ceiling);
}

// outline returns a path through the columns that is broken at gaps, and closed to the floor if that is given.
function outline(values, x, y, floor) {
  let path = "";
  values.forEach((value, i) => {
    if (value === null) return;
    const first = (values[i - 1] ?? null) === null, last = (values[i + 1] ?? null) === null;
    const at = (column, height) => `${x(column / values.length).toFixed(1)} ${height.toFixed(1)}`;
    if (first) path += floor ? `M${at(i, floor)}L${at(i, y(value))}` : `M${at(i, y(value))}`;
    path += `L${at(i + 0.5, y(value))}`;
    if (last) path += `L${at(i + 1, y(value))}` + (floor ? `L${at(i + 1, floor)}Z` : "");
  });
  return path;
}

function cross(x, y, r) {
  return shape("path", {class: "kill", d: `M${x - r} ${y - r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}`});
}

// marks returns the usage, the levels and the kills. x takes a share of the window, and y an amount.
function marks(chart, x, y, crossSize) {
  const kill = time => {
    const share = (time - chart.from) / (chart.to - chart.from);
    const column = Math.min(Math.floor(share * chart.peaks.length), chart.peaks.length - 1);
    // The use that led to a kill may lie in the column before it.
    return cross(x(share), y(Math.max(chart.peaks[column] ?? 0, chart.peaks[column - 1] ?? 0)), crossSize);
  };
  return [
    shape("path", {class: "peaks", d: outline(chart.peaks, x, y, y(0))}),
    shape("path", {class: "trace", d: outline(chart.means ?? chart.peaks, x, y)}),
    ...chart.levels.filter(l => l.amount <= chart.ceiling).map(l =>
      shape("line", {class: l.style, x1: x(0), x2: x(1), y1: y(l.amount), y2: y(l.amount)})),
    ...chart.kills.map(kill),
  ];
}

function sparkline(data) {
  const chart = decode(data), width = 84, height = 30;
  chart.levels = chart.levels.filter(l => l.kind === "request" || l.name === "proposed");
  chart.ceiling = Math.max(chart.top, 1, ...chart.levels.map(l => l.amount));
  return shape("svg", {class: "spark", viewBox: `0 0 ${width} ${height}`, "aria-hidden": true},
    ...marks(chart, share => share * (width - 3), amount => height - amount / chart.ceiling * (height - 3), 2));
}

function axes(resource, chart, x, y) {
  const parts = [], step = gridStep(resource, chart.ceiling);
  for (let amount = 0; amount <= chart.ceiling * 1.06; amount += step) {
    parts.push(shape("line", {class: "grid", x1: x(0), x2: x(1), y1: y(amount), y2: y(amount)}),
      shape("text", {x: x(0) - 7, y: y(amount) + 4, "text-anchor": "end"}, quantity(resource, amount)));
  }
  const days = x(1) - x(0) < 380 ? 4 : 2;
  for (let time = Math.ceil(chart.from / DAY) * DAY; time < chart.to - DAY / 2; time += days * DAY) {
    const at = x((time - chart.from) / (chart.to - chart.from));
    parts.push(shape("line", {class: "grid", x1: at, x2: at, y1: y(0), y2: y(0) + 4}),
      shape("text", {x: at, y: y(0) + 17, "text-anchor": "middle"}, date(time)));
  }
  return parts;
}

function legend(resource, chart) {
  const entry = (mark, text) => element("li", {}, shape("svg", {viewBox: "0 0 18 10", "aria-hidden": true}, mark), text);
  const line = style => shape("line", {class: style, x1: 1, x2: 17, y1: 5, y2: 5});
  const list = element("ul", {class: "legend"}, entry(shape("rect", {class: "peaks", width: 18, height: 10}), "peak " + quantity(resource, chart.top)));
  if (chart.means) list.append(entry(line("trace"), "mean"));
  for (const l of chart.levels) list.append(entry(line(l.style), `${l.name} ${l.text}${l.amount > chart.ceiling ? " (above the chart)" : ""}`));
  if (chart.kills.length) list.append(entry(cross(9, 5, 3.5), `OOM kill (${chart.kills.length}, last on ${date(chart.kills.at(-1), true)})`));
  return list;
}

// figure returns a chart that follows its width, and reads out the column under the pointer or the arrow keys.
function figure(resource, data) {
  const chart = decode(data), title = resource === "cpu" ? "CPU" : "Memory", columns = chart.peaks.length;
  const key = legend(resource, chart), readout = element("output"), cursor = shape("line", {class: "cursor"});
  const plot = shape("svg", {class: "plot", tabindex: 0, role: "img",
    "aria-label": `${title} use: ${Array.from(key.children, item => item.textContent).join(", ")}. The arrow keys read values.`});
  const left = 48, floor = 178, top = 18, span = (chart.to - chart.from) / columns;
  let width = 0, column = columns - 1;
  const x = share => left + share * (width - left - 6), y = amount => floor - amount / chart.ceiling * (floor - top);

  const rest = () => {
    cursor.remove();
    readout.textContent = `${span > 3600 ? span / 3600 + "-hour" : "hourly"} columns, UTC`;
  };
  const point = to => {
    column = Math.max(0, Math.min(to, columns - 1));
    const at = x((column + 0.5) / columns), peak = chart.peaks[column];
    plot.append(fill(cursor, {x1: at, x2: at, y1: top, y2: floor}, []));
    readout.textContent = date(chart.from + column * span, true) + " · " + (peak === null ? "no sample" :
      "peak " + quantity(resource, peak) + (chart.means ? " · mean " + quantity(resource, chart.means[column]) : ""));
  };
  new ResizeObserver(([entry]) => {
    width = entry.contentRect.width;
    if (width > 0) plot.replaceChildren(...axes(resource, chart, x, y), ...marks(chart, x, y, 4.5));
  }).observe(plot);
  plot.addEventListener("pointermove", e => point(Math.floor((e.clientX - plot.getBoundingClientRect().left - left) / (x(1) - left) * columns)));
  plot.addEventListener("keydown", e => {
    const to = {ArrowLeft: column - 1, ArrowRight: column + 1, Home: 0, End: columns - 1}[e.key];
    if (to === undefined) return;
    e.preventDefault();
    point(to);
  });
  plot.addEventListener("pointerleave", rest);
  plot.addEventListener("blur", rest);
  rest();
  return element("figure", {}, element("figcaption", {}, title, readout), plot, key);
}
