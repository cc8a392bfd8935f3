// The files whose content no model is sent, by whatever way they come in.

const CODE_ENDINGS = `
  js jsx cjs mjs ts tsx cts mts vue svelte astro py pyi rb rake erb php go rs java kt kts scala groovy gradle clj cs fs vb
  c h cc cpp cxx hpp m mm swift dart zig nim lua pl pm r jl ex exs erl hs ml elm sol proto graphql tf hcl nix bzl bazel`;
const CODE = new RegExp(String.raw`\.(?:${CODE_ENDINGS.trim().split(/\s+/).join("|")})$`, "i");
/** Code, build files, templates and documents have to be reviewed whatever they are called, so they are sent masked. */
const SOURCE_ENDINGS = `${CODE_ENDINGS}
  sql html css scss sh bash zsh fish ps1 bat cmd cmake mk dockerfile md mdx rst example sample template dist tpl j2`;
const SOURCE = new RegExp(String.raw`\.(?:${SOURCE_ENDINGS.trim().split(/\s+/).join("|")})$|(?:example|sample)\.env$`);
const BUILD_FILE =
  /^(?:(?:docker|container|make|jenkins|just|rake|gem)file\b.*|build|(?:package|composer|[jt]sconfig.*)\.json|(?:cargo|pyproject)\.toml|(?:cmakelists|requirements.*)\.txt|(?:kustomization|chart|(?:docker-)?compose.*)\.ya?ml)$/;

const SECRET_ENDINGS = [
  ...[".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", ".envrc", ".dev.vars"],
  ...[".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx"],
  ...[".tfstate", ".tfstate.backup", ".tfvars", ".tfvars.json"],
  ...["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "credentials.json", ".docker/config.json"],
];
const DOTENV = /\.env(?:$|\.[^/]*$)|(?:^|\/)\.(?:env-[^/]*|envrc|dev\.vars)$/;
const SECRET_FOLDER = /(?:^|\/)\.(?:ssh|aws|gnupg|kube)\//;
/** A folder of this name is as often a package of code, so only plain data in it counts. */
const DATA_IN_SECRETS = /(?:^|\/)\.?secrets\/(?:.*\/)?(?:[^./]+|[^/]*\.(?:txt|json|ya?ml|toml|ini|conf|properties))$/;
const GIT_FOLDER = /(?:^|\/)\.git\//;

/** `path` counts from the project's root and has forward slashes. */
export function isSecretFile(path: string): boolean {
  const lower = path.toLowerCase();
  if (GIT_FOLDER.test(lower)) return true;
  const name = lower.slice(lower.lastIndexOf("/") + 1);
  if (SOURCE.test(name) || BUILD_FILE.test(name)) return false;
  if (SECRET_ENDINGS.some((ending) => lower.endsWith(ending))) return true;
  return [DOTENV, SECRET_FOLDER, DATA_IN_SECRETS].some((pattern) => pattern.test(lower));
}

/** Such a file is searched for secrets as lines of `NAME=value`. */
export function isEnvFile(path: string): boolean {
  return DOTENV.test(path) && isSecretFile(path);
}

/** In such a file a string needs quotes, so a bare word is a name. */
export const isCodeFile = (path: string): boolean => CODE.test(path);

export const isTestFile = (path: string): boolean =>
  /(?:^|[/._-])(?:tests?|specs?|fixtures?|mocks?|testdata)[/._-]|Tests?\.\w+$/.test(path);
