name: Consilium review
description: Has several AI models review a pull request, posts their findings and fails on those that block
branding:
  icon: users
  color: blue

inputs:
  models:
    description: The experts' models, separated by commas or line breaks. Without them, those of the base branch's config
    default: ""
  fail-on:
    description: The least severity of a blocking finding that fails the step, or `never`. Empty leaves it to the base branch's config, and to `high` if that names none
    default: high
  args:
    description: More arguments for `consilium review`, one a line
    default: ""
  install:
    description: The npm packages of the agent CLIs to install. Empty, if an earlier step has put them on PATH
    default: "@opencode/cli@2.2.5"
  post:
    description: Whether to post the summary and the inline comments
    default: "true"
  token:
    description: The token to post with, to read earlier reviews, and to fetch the pull request's commits if the checkout lacks them. The agent CLIs never get it
    default: ${{ github.token }}

outputs:
  verdict:
    description: pass, fail or inconclusive
    value: ${{ steps.review.outputs.verdict }}
  reports:
    description: The folder that holds report.sarif, report.md, result.json and, unless there was nothing to review, report.html
    value: ${{ steps.review.outputs.reports }}

runs:
  using: composite
  steps:
    # Neither of these runs in the workspace, where npm would obey the pull request's .npmrc.
    - name: Build Consilium
      shell: bash
      working-directory: ${{ github.action_path }}
      run: npm run build -- --binary
    - name: Install the agent CLIs
      id: install
      if: inputs.install != ''
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        PACKAGES: ${{ inputs.install }}
      run: |
        read -rd '' -a packages <<< "$PACKAGES" || true
        node scripts/bootstrap.mjs scripts/install-packages.ts "$RUNNER_TEMP/consilium-clis" "${packages[@]}"
        echo "$RUNNER_TEMP/consilium-clis/node_modules/.bin" >> "$GITHUB_PATH"
    # A fork's commits are fetched and never checked out. A step of its own, like posting, since it needs the token.
    - name: Fetch the pull request
      id: fetch
      if: github.event.pull_request.head.sha
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
      run: |
        if git cat-file -e "$HEAD_SHA^{commit}" 2>/dev/null; then exit; fi
        login="!printf 'username=x-access-token\npassword=%s\n' \"\$GH_TOKEN\"; :"
        git -c credential.helper= -c "credential.$GITHUB_SERVER_URL.helper=$login" \
          fetch --quiet --no-tags --no-recurse-submodules origin "$HEAD_SHA"
    # The last summary comment carries what was reviewed, and reading it needs the token too.
    - name: Read the earlier reviews
      id: recall
      if: inputs.post == 'true' && github.event.pull_request.head.sha
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
      run: |
        history=$(mktemp "$RUNNER_TEMP/consilium-history.XXXXXX")
        "$GITHUB_ACTION_PATH/dist/consilium" report --untrusted --save-history "$history"
        echo "history=$history" >> "$GITHUB_OUTPUT"
    - name: Review
      id: review
      shell: bash
      env:
        INPUT_MODELS: ${{ inputs.models }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_ARGS: ${{ inputs.args }}
        HISTORY: ${{ steps.recall.outputs.history }}
        NUMBER: ${{ github.event.pull_request.number }}
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
      run: exec bash "$GITHUB_ACTION_PATH/scripts/action.sh"
    # A step of its own, so that no process holds the token while the agent CLIs run.
    - name: Post
      id: post
      if: ${{ !cancelled() && inputs.post == 'true' && steps.review.outputs.run }}
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        RUN: ${{ steps.review.outputs.run }}
      run: exec "$GITHUB_ACTION_PATH/dist/consilium" report "$RUN" --untrusted --post
