// The download menu. Files are fetched, not followed, so that a refusal can be shown in place.

import { address } from "./api.js";
import { byId, element, setText } from "./dom.js";

export function offerDownloads() {
  const menu = byId("downloads");
  for (const link of menu.querySelectorAll("a")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      download(address(link.getAttribute("href")));
    });
  }
  document.addEventListener("pointerdown", ({ target }) => (menu.open &&= menu.contains(target)));
  menu.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    menu.open = false;
    menu.querySelector("summary").focus();
  });
}

async function download(url) {
  const note = byId("download-note");
  setText(note, "Preparing…", "");
  url.searchParams.set("confidence", byId("confidence").value);
  try {
    const response = await fetch(url);
    if (!response.ok) throw new Error(await response.text());
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: url.pathname.split("/").pop() }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    setText(note, "");
  } catch (error) {
    setText(note, `Not downloaded: ${error.message}`, "loss");
  }
}
