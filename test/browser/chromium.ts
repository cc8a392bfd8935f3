import { chromium } from "playwright-core";
import { requireProgram } from "../support/programs.ts";

/** The system's Chromium, kept from calling home. */
export function launchChromium() {
  const executablePath = Bun.which("chromium-browser") ?? Bun.which("google-chrome") ?? requireProgram("chromium");
  const args = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ];
  return chromium.launch({ executablePath, args });
}
