// The files that no model may look up. One that is changed or attached is sent, masked.

/** A file whose name ends in one of these may hold secrets. So may one with `.env.` in its name. */
const SECRET_ENDINGS = [
  ...[".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", ".envrc"],
  ...[".env", ".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".tfstate", ".tfvars"],
  ...["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "credentials.json", ".dev.vars"],
];

const SECRET_FOLDERS = [".git", ".ssh", ".aws", ".gnupg", ".kube", ".docker"];

/** `path` has forward slashes. */
export function isSecretFile(path: string): boolean {
  const folders = path.toLowerCase().split("/");
  const name = folders.pop() ?? "";
  const isNamedSo = name.includes(".env.") || SECRET_ENDINGS.some((ending) => name.endsWith(ending));
  return isNamedSo || folders.some((folder) => SECRET_FOLDERS.includes(folder));
}

const DOTENV = /\.env$|(?:^|\/)\.env[.-][^/]*$|(?:^|\/)\.(?:envrc|dev\.vars)$/;
const TEMPLATE = /\.(?:example|sample|template|dist|[cm]?[jt]s)$|(?:example|sample)\.env$/;

/** Every value in such a file is masked, so it is safe to send only where the masker is told its name. */
export function isEnvFile(path: string): boolean {
  return DOTENV.test(path) && !TEMPLATE.test(path);
}
