// Bytes against the baselines, what that is worth, and a scenario's error.

import { drawChart, linearScale, logScale } from "./chart.js";
import { byId, element, setText } from "./dom.js";
import { against, bytes, count, money, percent } from "./format.js";

const SERIES = {
  stream: "baseline_stream_bytes",
  batch: "baseline_batch_bytes",
  downlink: "downlink_bytes",
  uplink: "uplink_bytes",
};

export function showSavings({ report, samples, fits, mission, now }) {
  for (const key of Object.values(SERIES)) setText(byId(key), `${count(report[key])} B`);
  showVerdicts(report, mission.price_per_mb);

  const timeline = [...samples, { ...report, time: now }];
  const span = [timeline[0].time, now];
  showError(
    fits.filter((fit) => fit.error !== null),
    span,
  );
  const lines = Object.entries(SERIES).map(([name, key]) => ({
    name,
    points: timeline
      .filter((sample) => sample[key] > 0)
      .map((sample) => [sample.time, sample[key]]),
  }));
  drawChart(byId("bytes-chart"), lines, span, logScale, bytes);
}

function showVerdicts(report, price) {
  const bothWays = report.uplink_bytes + report.downlink_bytes;
  const rows = [
    ["Uplink", (baseline) => against(report.uplink_bytes, baseline)],
    ["Both ways", (baseline) => against(bothWays, baseline)],
  ];
  if (price !== null)
    rows.push(["Cost, both ways", (baseline) => worth(baseline - bothWays, price)]);
  byId("verdicts").tBodies[0].replaceChildren(
    ...rows.map(([name, judge]) => {
      const cells = [SERIES.stream, SERIES.batch].map((key) => {
        const [textContent, className] = judge(report[key]);
        return element("td", { textContent, className });
      });
      return element("tr", {}, element("th", { scope: "row" }, name), ...cells);
    }),
  );
  const pricing =
    price === null ? "Set price_per_mb in the mission to see the cost." : `At ${price} per MB.`;
  setText(byId("price"), `Baselines are uplink only. ${pricing}`);
}

function worth(bytesSaved, price) {
  const amount = money((Math.abs(bytesSaved) / 1e6) * price);
  return bytesSaved < 0
    ? [`${amount} lost`, "loss"]
    : [`${amount} saved`, bytesSaved ? "gain" : ""];
}

function showError(fits, span) {
  byId("error").hidden = !fits.length;
  if (!fits.length) return;
  setText(byId("error-now"), percent(fits.at(-1).error));
  const line = { name: "error", points: fits.map((fit) => [fit.time, fit.error]) };
  drawChart(
    byId("error-chart"),
    [line],
    span,
    linearScale,
    (share) => `${+(100 * share).toFixed(2)}%`,
  );
}
