// What the release and pack scripts share on their command lines.
import { resolve } from "node:path";
import { type ParseArgsOptionsConfig, parseArgs } from "node:util";
import { messageOf } from "../../src/platform/errors.ts";
import { ROOT } from "../tools.ts";

export function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}

/** Reads `--url`, where the archives will be published, `--out`, their folder here, and the script's own flags. */
export function releaseOptions<Own extends ParseArgsOptionsConfig>(own?: Own) {
  try {
    const { values } = parseArgs({ options: { url: { type: "string" }, out: { type: "string" }, ...own } });
    // The address goes between single quotes in the installers, and file names are added to its end.
    if (values.url !== undefined && !/^https?:\/\/[\w.:[\]-]+(\/[\w./~%+@-]*)?$/.test(values.url)) {
      refuse("--url takes the http(s) address of the folder that will hold the archives, with no query.");
    }
    return { ...values, out: resolve(ROOT, values.out ?? "release") };
  } catch (error) {
    return refuse(messageOf(error));
  }
}
