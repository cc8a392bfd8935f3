// A release on a loopback server, and a copy of the npm package that pins it.
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, type ServerResponse } from "node:http";
import { basename, join } from "node:path";
import { checksumsIn, writeArchive, writeChecksums } from "../../scripts/packaging/archives.ts";
import { VERSION } from "../../src/platform/version.ts";
import { type Release, TARGETS } from "../../src/wrapper/release.ts";
import { packedPackage } from "./package.ts";
import type { Sandbox } from "./sandbox.ts";

type Respond = (response: ServerResponse, file: Buffer, name: string) => unknown;

const whole: Respond = (response, file) => response.writeHead(200, { "content-length": file.length }).end(file);

export const FAULTS = {
  cut: (response, file) => {
    response.writeHead(200, { "content-length": file.length });
    response.write(file.subarray(0, file.length / 2), () => response.socket?.end());
  },
  // Still an archive that unpacks and runs: only the time in the gzip header differs.
  altered: (response, file, name) => whole(response, Buffer.from(file).fill(7, 4, 5), name),
  missing: (response) => response.writeHead(404).end("Not here"),
} satisfies Record<string, Respond>;

/** Serves a folder's files. Set `archives` to change how those are answered. */
export async function serveFolder(folder: string) {
  const server = createServer((request, response) => {
    const name = basename(request.url ?? "");
    // As GitHub does for a release's files.
    if (!request.url?.startsWith("/storage/")) {
      return response.writeHead(302, { location: `/storage/${name}` }).end();
    }
    served.requests.push(name);
    if (!existsSync(join(folder, name))) return FAULTS.missing(response);
    (name.endsWith(".tar.gz") ? served.archives : whole)(response, readFileSync(join(folder, name)), name);
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  const served = {
    url: `http://127.0.0.1:${server.address().port}/releases`,
    requests: [] as string[],
    archives: whole,
    whole,
    [Symbol.dispose]() {
      server.closeAllConnections();
      server.close();
    },
  };
  return served;
}

/**
 * A release whose binaries are shell scripts, since a real one takes seconds to compress and cannot be made to fail.
 * By default each prints its target and the version.
 */
export async function standInRelease(box: Sandbox, script = `echo "$target ${VERSION}"`) {
  const folder = join(box.root, "release");
  mkdirSync(folder, { recursive: true });
  for (const target of TARGETS) {
    writeArchive(folder, target, Buffer.from(`#!/bin/sh\ntarget=${target}\n${script}\n`), "None");
  }
  writeChecksums(folder);
  return Object.assign(await serveFolder(folder), { folder, sha256: checksumsIn(folder) });
}

/** Gives the dist folder of a copy of the package, as if packed with this release. */
export async function packageWith(box: Sandbox, release?: Release) {
  const folder = join(box.root, "package");
  cpSync((await packedPackage()).folder, folder, { recursive: true });
  if (release) writeFileSync(join(folder, "dist", "release.json"), JSON.stringify(release));
  return join(folder, "dist");
}

export const HOST = `${process.platform}-${process.arch}`;

/** What musl's loader prints for the real binary. */
export const WITHOUT_LIBSTDCXX =
  'echo "Error loading shared library libstdc++.so.6: No such file or directory (needed by $0)" >&2; exit 127';
