
// Sorts and filters the table, and unfolds its rows.

// Only this many rows are laid out at first, which keeps a large page quick.
const PAGE = 100;
const RESOURCES = ["cpu", "memory"];
const root = document.documentElement;
const byId = id => document.getElementById(id);
root.classList.add("js");

class Row {
  constructor(node) {
    this.node = node;
    this.button = node.querySelector("button");
    this.content = node.querySelector("template").content;
    this.name = this.button.textContent;
    this.app = node.querySelector(".app span").textContent;
    this.action = node.dataset.action;
    for (const key of ["rank", "saving", ...RESOURCES]) this[key] = Number(node.dataset[key]);
  }

  get charts() {
    return JSON.parse(this.content.querySelector("script").textContent);
  }

  get open() {
    return this.node.classList.contains("open");
  }

  matches(words) {
    if (words.length === 0) return true;
    this.words ??= [this.name, this.app, ...Array.from([...this.node.querySelectorAll("th small, .app small"),
      ...this.content.querySelectorAll(".reasons code")], part => part.textContent)].join(" ").toLowerCase();
    return words.every(word => this.words.includes(word));
  }

  addSparklines() {
    const charts = this.charts, cells = this.node.querySelectorAll(".size");
    RESOURCES.forEach((resource, i) => charts[resource] && cells[i].append(sparkline(charts[resource])));
  }

  toggle(open = !this.open) {
    this.node.classList.toggle("open", open);
    this.button.setAttribute("aria-expanded", open);
    if (!open) return this.detail?.remove();
    if (!this.detail) {
      const charts = this.charts, figures = RESOURCES.filter(r => charts[r]).map(r => figure(r, charts[r]));
      const cell = element("td", {colspan: this.node.cells.length}, ...Array.from(this.content.querySelectorAll("ul, dl, p"), part => part.cloneNode(true)));
      if (figures.length) cell.prepend(element("div", {class: "charts"}, ...figures));
      if (!cell.textContent) cell.append("No requests or limits.");
      this.detail = element("tr", {class: "detail"}, cell);
    }
    this.node.after(this.detail);
  }
}

class Table {
  constructor(node) {
    this.node = node;
    this.body = node.tBodies[0];
    this.rows = Array.from(this.body.rows, row => new Row(row));
    this.sorted = this.rows;
    this.byAnchor = new Map(this.rows.map(row => [row.node.id, row]));
    this.actions = Array.from(document.querySelectorAll("#actions button"));
    this.limit = PAGE;
    this.watcher = new IntersectionObserver(entries => {
      for (const {target, isIntersecting} of entries) {
        const row = this.byAnchor.get(target.id);
        if (!isIntersecting || row.drawn) continue;
        row.drawn = true;
        row.addSparklines();
        this.watcher.unobserve(target);
      }
    }, {rootMargin: "300px"});
  }

  show(limit = PAGE) {
    const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean), app = byId("app").value;
    const actions = this.actions.filter(b => b.getAttribute("aria-pressed") === "true").map(b => b.value);
    const matching = this.sorted.filter(row => (!app || row.app === app) && (!actions.length || actions.includes(row.action)) && row.matches(words));
    this.limit = limit;
    this.shown = matching.slice(0, limit);
    this.body.replaceChildren(...this.shown.flatMap(row => row.open ? [row.node, row.detail] : [row.node]));
    for (const row of this.shown) if (!row.drawn) this.watcher.observe(row.node);
    byId("more").hidden = matching.length <= limit;
    byId("shown").textContent = matching.length === 0 ? "No container matches." :
      `Showing ${this.shown.length} of ${matching.length}` + (matching.length < this.rows.length ? ` that match, of ${this.rows.length}` : "");
  }

  sort(button) {
    const header = button.parentNode, key = button.value, was = header.getAttribute("aria-sort");
    const descending = was ? was === "ascending" : key === "saving", names = new Intl.Collator("en", {numeric: true});
    const compare = (a, b) => typeof a === "string" ? names.compare(a, b) : a - b;
    for (const other of header.parentNode.children) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", descending ? "descending" : "ascending");
    this.sorted = [...this.rows].sort((a, b) => (descending ? -1 : 1) * compare(a[key], b[key]));
    this.show();
  }

  // reveal opens the row that a link names, wherever the filters have left it.
  reveal(anchor) {
    const row = this.byAnchor.get(anchor);
    if (!row) return;
    if (!row.node.isConnected) {
      byId("search").value = byId("app").value = "";
      for (const button of this.actions) button.setAttribute("aria-pressed", false);
      if (this.sorted.indexOf(row) >= PAGE) byId("search").value = row.name;
      this.show();
      if (!row.node.isConnected) this.show(Infinity);
    }
    row.toggle(true);
    row.node.scrollIntoView();
    row.button.focus({preventScroll: true});
  }

  showMore() {
    const first = this.shown.length;
    this.show(2 * this.limit);
    this.shown[first].button.focus();
  }

  step(from, by) {
    this.shown[this.shown.findIndex(row => row.button === from) + by]?.button.focus();
  }
}

function switchTheme() {
  const dark = root.classList.contains("dark") || !root.classList.contains("light") && matchMedia("(prefers-color-scheme: dark)").matches;
  root.classList.toggle("dark", !dark);
  root.classList.toggle("light", dark);
}

document.addEventListener("DOMContentLoaded", () => {
  const table = new Table(byId("table"));
  byId("search").addEventListener("input", () => table.show());
  byId("app").addEventListener("change", () => table.show());
  byId("more").addEventListener("click", () => table.showMore());
  byId("theme").addEventListener("click", switchTheme);
  for (const button of table.actions) button.addEventListener("click", () => {
    button.setAttribute("aria-pressed", button.getAttribute("aria-pressed") !== "true");
    table.show();
  });
  for (const button of table.node.tHead.querySelectorAll("button")) button.addEventListener("click", () => table.sort(button));
  table.body.addEventListener("click", e => {
    const selecting = !e.target.closest("button") && String(getSelection());
    if (!selecting) table.byAnchor.get(e.target.closest("tr")?.id)?.toggle();
  });
  table.body.addEventListener("keydown", e => {
    const by = {ArrowUp: -1, ArrowDown: 1}[e.key];
    if (!by || !e.target.matches("button")) return;
    e.preventDefault();
    table.step(e.target, by);
  });
  byId("holds")?.addEventListener("click", e => {
    if (!e.target.hash) return;
    e.preventDefault();
    table.reveal(e.target.hash.slice(1));
  });
  document.addEventListener("keydown", e => {
    if (e.key !== "/" || e.target.matches("input, select")) return;
    e.preventDefault();
    byId("search").focus();
  });
  addEventListener("beforeprint", () => table.show(Infinity));
  table.show();
  root.classList.add("ready");
  table.reveal(location.hash.slice(1));
});
