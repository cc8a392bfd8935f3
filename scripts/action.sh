#!/usr/bin/env bash
# The review step of action.yml. It runs in a checkout of the pull request or of its base, and obeys nothing in it.
set -euo pipefail -o noglob

consilium=$GITHUB_ACTION_PATH/dist/consilium

refuse() {
  echo "::error title=Consilium::$1"
  exit 2
}

[[ -n ${GITHUB_BASE_REF:-} && -n ${HEAD_SHA:-} ]] || refuse "This action needs a pull_request or pull_request_target event."
base=refs/remotes/origin/$GITHUB_BASE_REF
git rev-parse --quiet --verify "$base" >/dev/null 2>&1 || refuse "The base branch is missing. Check out with fetch-depth: 0."
git cat-file -e "$HEAD_SHA^{commit}" 2>/dev/null ||
  refuse "The checkout lacks the pull request's commits. Check out its repository, with fetch-depth: 0."
# The checkout may be the base, as for a fork, or a trial merge with other line numbers. --pr reads the commits instead.
change=(--pr "$NUMBER")
if [[ $(git rev-parse HEAD) == "$HEAD_SHA" ]]; then change=(--base "$base"); fi

reports=$(mktemp -d "$RUNNER_TEMP/consilium-reports.XXXXXX")
args=(review --untrusted "${change[@]}" --json --report sarif --report-file "$reports/report.sarif")
if [[ -n $HISTORY ]]; then args+=("--history=$HISTORY"); fi
if [[ -n $INPUT_FAIL_ON ]]; then args+=("--fail-on=$INPUT_FAIL_ON"); fi
for model in ${INPUT_MODELS//,/ }; do args+=("--model=$model"); done
while read -r arg; do
  if [[ -n $arg ]]; then args+=("$arg"); fi
done <<<"${INPUT_ARGS//$'\r'/}"

# The log will quote models and file names, and the runner obeys workflow commands that it finds there.
resume=$(node -p 'require("node:crypto").randomUUID()')
echo "::stop-commands::$resume" >&2
trap 'echo "::$resume::" >&2' EXIT

status=0
"$consilium" "${args[@]}" >"$reports/result.json" || status=$?
[[ -s $reports/result.json ]] || exit $((status ? status : 1))

field() { node -p "String(JSON.parse(require('node:fs').readFileSync(0, 'utf8')).$1 ?? '')" <"$reports/result.json"; }
echo "verdict=$(field 'review?.verdict')" >>"$GITHUB_OUTPUT"
echo "reports=$reports" >>"$GITHUB_OUTPUT"
# A change with nothing to review is not stored. One that was reviewed before seats nobody either, but has news to post.
if [[ $(field experts.length) == 0 && $(field 'review?.findings.length') == 0 && -z $(field 'review?.previous') ]]; then
  field text | tee -a "$GITHUB_STEP_SUMMARY" "$reports/report.md" >&2
  exit "$status"
fi

run=$(field id)
for file in report.html report.md; do "$consilium" report "$run" --untrusted --report-file "$reports/$file"; done
echo "run=$run" >>"$GITHUB_OUTPUT"
tee -a "$GITHUB_STEP_SUMMARY" <"$reports/report.md" >&2
exit "$status"
