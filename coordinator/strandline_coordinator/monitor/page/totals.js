// The row of headline figures.

import { byId, setText } from "./dom.js";
import { against, count, counts, percent } from "./format.js";

export function showTotals({ report, states, nodes }) {
  const skipped = Object.values(report.skipped).reduce((sum, number) => sum + number, 0);
  const left = nodes.filter((node) => node.has_left).length;
  const byState = counts({ ...states, silent: states.silent - left, signed_off: left });
  show("nodes", [count(report.nodes)], byState || "none heard yet");
  show("readings", [count(report.readings)], `${skipped ? count(skipped) : "none"} skipped`);
  const share = report.readings ? `${percent(report.sites / report.readings)} of readings` : "";
  show("sites", [count(report.sites)], share);

  for (const name of ["stream", "batch"]) {
    const baseline = report[`baseline_${name}_bytes`];
    const [words, verdict] = against(report.uplink_bytes + report.downlink_bytes, baseline);
    const about = verdict ? `${words} with downlink` : "not yet reported";
    show(name, against(report.uplink_bytes, baseline), about, verdict);
  }
}

function show(name, [figure, verdict = ""], about, aboutVerdict = "") {
  setText(byId(`total-${name}`), figure, verdict);
  setText(byId(`about-${name}`), about, aboutVerdict);
}
