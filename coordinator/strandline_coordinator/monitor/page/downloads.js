// The download menu. Files are fetched, not followed, so that a refusal can be shown in place.

import { get } from "./api.js";
import { byId, element, setText } from "./dom.js";

const PATIENCE = 600_000;

export class Downloads {
  #menu = byId("downloads");
  #map;

  constructor(map) {
    this.#map = map;
    const menu = this.#menu;
    for (const link of menu.querySelectorAll("a")) {
      link.addEventListener("click", (event) => {
        event.preventDefault();
        this.#download(link.getAttribute("href"));
      });
    }
    document.addEventListener("pointerdown", ({ target }) => (menu.open &&= menu.contains(target)));
    menu.addEventListener("keydown", ({ key }) => {
      if (key !== "Escape") return;
      menu.open = false;
      menu.querySelector("summary").focus();
    });
  }

  show({ mission }) {
    const has = { globe: !mission.planar, values: mission.sends_values };
    for (const link of this.#menu.querySelectorAll("[data-needs]"))
      link.hidden = !has[link.dataset.needs];
  }

  async #download(path) {
    const note = byId("download-note");
    setText(note, "Preparing…", "");
    try {
      const query = { version: this.#map.version, confidence: byId("confidence").value };
      const response = await get(`live/${path}`, query, PATIENCE);
      const href = URL.createObjectURL(await response.blob());
      element("a", { href, download: path.split("/").pop() }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      setText(note, "");
    } catch (error) {
      setText(note, `Not downloaded: ${error.message}`, "loss");
    }
  }
}
