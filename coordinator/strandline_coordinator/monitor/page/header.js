// The mission's line, and the state of the links from page to coordinator to broker.

import { byId, setText } from "./dom.js";
import { moment, percent } from "./format.js";

export function showHeader({ mission, connected, progress }) {
  const classes = `${mission.above} and ${mission.below}`;
  const rule =
    mission.threshold === null ? [] : [`${mission.value ?? "value"} at ${mission.threshold}`];
  setText(byId("mission"), [classes, ...rule, `${mission.policy} policy`].join(" · "));
  document.title = `${classes} · Strandline`;
  byId("geojson").hidden = mission.planar;
  document.body.classList.remove("lost");
  if (!connected) {
    const cause = `The coordinator cannot reach its broker, ${mission.broker}.`;
    showLink("No broker", `${cause} Nodes keep their readings until it can.`);
  } else if (progress === null) {
    showLink("Live");
  } else {
    showLink(progress < 1 ? `Surveying, ${percent(progress, 0)}` : "Survey done");
  }
}

export function showLost(heardAt) {
  const stale = heardAt === null ? "" : ` This is how things stood at ${moment(heardAt, 0)} UTC.`;
  document.body.classList.add("lost");
  showLink("Offline", `Lost the coordinator; trying again.${stale}`);
}

function showLink(state, trouble = "") {
  setText(byId("link"), state, trouble ? "bad" : "");
  byId("alert").hidden = !trouble;
  setText(byId("alert"), trouble);
}
