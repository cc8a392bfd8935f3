// What a release holds. The release script, the packer and the wrapper all take their names from here.
import { VERSION } from "../platform/version.ts";

export const TARGETS = [
  "linux-x64",
  "linux-x64-musl",
  "linux-arm64",
  "linux-arm64-musl",
  "darwin-x64",
  "darwin-arm64",
  "windows-x64",
  "windows-arm64",
] as const;

export type Target = (typeof TARGETS)[number];

/** Packed beside the wrapper as release.json. */
export interface Release {
  /** The folder that holds the archives. */
  url?: string;
  /** Of each target's archive. */
  sha256: Partial<Record<Target, string>>;
}

export function archiveName(target: Target): string {
  return `consilium-${VERSION}-${target}.tar.gz`;
}

export function binaryName(target: Target): string {
  return target.startsWith("windows") ? "consilium.exe" : "consilium";
}

export function targetFor(platform: string, arch: string, musl: boolean): Target | undefined {
  const name = `${platform === "win32" ? "windows" : platform}-${arch}${musl ? "-musl" : ""}`;
  return TARGETS.find((target) => target === name);
}
