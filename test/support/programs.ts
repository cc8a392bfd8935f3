const SOURCES = {
  "qemu-aarch64-static": "Debian's qemu-user-static and libc6-arm64-cross",
  "qemu-x86_64-static": "Debian's qemu-user-static",
  chromium: "Debian's chromium",
  shellcheck: "Debian's shellcheck",
  actionlint: "conda-forge's actionlint",
  "check-jsonschema": "conda-forge's check-jsonschema",
  ssh: "Debian's openssh-client",
  openssl: "Debian's openssl",
  "pre-commit": "PyPI's pre-commit",
  agentskills: "PyPI's skills-ref",
  pwsh: "conda-forge's powershell",
};

/** The path of a program that a slow check needs and npm does not have. */
export function requireProgram(name: keyof typeof SOURCES) {
  const path = Bun.which(name);
  if (!path) throw new Error(`This check needs ${name} on PATH. Install it, for example from ${SOURCES[name]}.`);
  return path;
}
