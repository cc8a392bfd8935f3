import { maskSecrets } from "../../src/secrets/mask.ts";
import { FORMS } from "../secrets/forms.ts";
import { type Figure, inTurns, median } from "./measure.ts";

const RANDOM = "aB3xK9qLm2Zp7Rt4Wc8v";
const SMALL = 30_000;

/** Each is repeated to fill the text. */
const CASES = {
  "everyday forms": FORMS.map(([, form]) => `${form.replace("§", RANDOM)}\n`).join(""),
  "one line of secrets": `token="${RANDOM}" `,
  "one random word": RANDOM,
  "names without values": "password=",
  "openings that never close": `"ENC[A{<a://b:eyJ`,
};

/** In milliseconds. On a busy machine the clock would punish the larger text, which alone runs long enough to be paused. */
async function cpuToMask(text: string): Promise<number> {
  const before = process.cpuUsage();
  await maskSecrets(text, "settings.yml");
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

export default async function secrets(): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const [name, piece] of Object.entries(CASES)) {
    const once = (size: number) => () => cpuToMask("password: ".padEnd(size, piece));
    const { small, large } = await inTurns({ small: once(SMALL), large: once(10 * SMALL) });
    const what = `Masking 300 KB of ${name}, against 30: CPU time`;
    figures.push({ what, measured: median(large), against: median(small), unit: "ms", atMost: 15 });
  }
  return figures;
}
