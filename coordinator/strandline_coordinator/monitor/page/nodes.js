// The table of nodes. Only one page of it is ever in the document, however large the fleet.

import { byId, element, setText } from "./dom.js";
import { age, bytes, count, counts } from "./format.js";

const PAGE = 50;
const URGENCY = { silent: 0, late: 1, live: 2 };
const TROUBLES = {
  budget_binds: "merging sites to fit its budget",
  disk_cap_binds: "merged sites to fit its disk cap",
  disk_full: "disk full",
  database_replaced: "its database was replaced",
  name_shared: "another node has its name",
  excluded: "excluded from the map",
  mission_differs: "its mission differs",
};

const notes = (node) =>
  [
    ...node.troubles.map((name) => TROUBLES[name] ?? name),
    ...(node.has_left ? ["signed off"] : []),
  ].join("; ");
const figure = (title, key, write) => ({
  title,
  key: (node) => node[key] ?? -1,
  text: (node) => write(node[key]),
});

// A column sorts by `key`: words upwards at first, figures downwards.
const COLUMNS = [
  { title: "Node", words: true, key: (node) => node.name, text: (node) => node.name },
  {
    title: "State",
    words: true,
    key: (node) => (node.troubles.length ? -1 : node.has_left ? 3 : URGENCY[node.state]),
    text: (node) => node.state,
    style: (node) => `${node.state}${node.has_left ? " left" : ""}`,
  },
  {
    title: "Last heard",
    key: (node) => -node.last_heard,
    text: (node, now) => age(now - node.last_heard),
  },
  figure("Readings", "readings", count),
  figure("Sites", "sites", count),
  figure("Uplink", "uplink_bytes", bytes),
  figure("Downlink", "downlink_bytes", bytes),
  figure("Backlog", "backlog", count),
  figure("Budget left", "budget_left", bytes),
  figure("Boundary", "boundary_version", count),
  {
    title: "Skipped",
    key: (node) => Object.values(node.skipped).reduce((sum, number) => sum + number, 0),
    text: (node) => counts(node.skipped) || "–",
  },
  {
    title: "Notes",
    words: true,
    key: (node) => -node.troubles.length,
    text: notes,
    style: (node) => (node.troubles.length ? "loss" : "note"),
  },
];

const byName = new Intl.Collator("en", { numeric: true }).compare;
const compare = (a, b) => (typeof a === "string" ? byName(a, b) : a - b);

export class NodeTable {
  #table = byId("nodes");
  #state = { nodes: [] };
  #column = COLUMNS[1];
  #direction = 1;
  #page = 0;

  constructor() {
    for (const column of COLUMNS) {
      const button = element("button", { onclick: () => this.#sortBy(column) }, column.title);
      this.#table.tHead.rows[0].append(
        element("th", { scope: "col", className: column.words ? "words" : "" }, button),
      );
    }
    byId("filter").oninput = () => this.#turnTo(0);
    byId("previous").onclick = () => this.#turnTo(this.#page - 1);
    byId("next").onclick = () => this.#turnTo(this.#page + 1);
  }

  show(state) {
    // Sorting is stable, so ties in any column stay in this order.
    this.#state = { ...state, nodes: [...state.nodes].sort((a, b) => byName(a.name, b.name)) };
    this.#turnTo(this.#page);
  }

  #sortBy(column) {
    this.#direction = column === this.#column ? -this.#direction : column.words ? 1 : -1;
    this.#column = column;
    this.#turnTo(0);
  }

  #turnTo(page) {
    const wanted = byId("filter").value.trim().toLowerCase();
    const { key } = this.#column;
    const nodes = this.#state.nodes
      .filter((node) => `${node.name} ${node.state} ${notes(node)}`.toLowerCase().includes(wanted))
      .sort((a, b) => this.#direction * compare(key(a), key(b)));
    this.#page = Math.max(Math.min(page, Math.ceil(nodes.length / PAGE) - 1), 0);
    const first = this.#page * PAGE;
    const shown = nodes.slice(first, first + PAGE);
    this.#fill(shown);

    const order = this.#direction > 0 ? "ascending" : "descending";
    COLUMNS.forEach((column, index) => {
      this.#table.tHead.rows[0].cells[index].ariaSort = column === this.#column ? order : null;
    });
    const range = `${count(first + 1)} to ${count(first + shown.length)} of ${count(nodes.length)}`;
    const none = wanted ? "No node matches." : "No node has been heard yet.";
    setText(
      byId("rows"),
      shown.length
        ? `${range}. Bytes, backlog and budget are as each node last reported them.`
        : none,
    );
    byId("pager").hidden = nodes.length <= PAGE;
    byId("previous").disabled = first === 0;
    byId("next").disabled = first + PAGE >= nodes.length;
  }

  #fill(nodes) {
    const body = this.#table.tBodies[0];
    while (body.rows.length > nodes.length) body.deleteRow(-1);
    while (body.rows.length < nodes.length) {
      body
        .insertRow()
        .append(element("th", { scope: "row" }), ...COLUMNS.slice(1).map(() => element("td")));
    }
    nodes.forEach((node, row) => {
      COLUMNS.forEach(({ text, style, words }, index) => {
        const className = `${words ? "words" : ""} ${style?.(node) ?? ""}`;
        setText(body.rows[row].cells[index], text(node, this.#state.now), className);
      });
    });
  }
}
