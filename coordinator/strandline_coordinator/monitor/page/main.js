// Polls the coordinator, and hands its state to each part of the page.

import { getJson } from "./api.js";
import { offerDownloads } from "./downloads.js";
import { showHeader, showLost } from "./header.js";
import { MapPanel } from "./map.js";
import { NodeTable } from "./nodes.js";
import { showSavings } from "./savings.js";
import { showTotals } from "./totals.js";

const POLL_INTERVAL = 1000;

const map = new MapPanel();
const nodes = new NodeTable();
let heardAt = null;

async function refresh() {
  const state = await getJson("live/state").catch(() => null);
  if (state === null) return showLost(heardAt);
  heardAt = Date.now() / 1000;
  showHeader(state);
  showTotals(state);
  showSavings(state);
  map.show(state);
  nodes.show(state);
}

async function poll() {
  try {
    if (!document.hidden || heardAt === null) await refresh();
  } finally {
    setTimeout(poll, POLL_INTERVAL);
  }
}

offerDownloads();
poll();
