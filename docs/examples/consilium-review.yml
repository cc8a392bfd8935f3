# Save as .github/workflows/consilium-review.yml, and put your copy of Consilium in place of OWNER/consilium.
name: Consilium review

on:
  pull_request:

permissions:
  contents: write # Only to resolve threads. With "read", they are marked as fixed and stay open
  pull-requests: write
  security-events: write # Only for the SARIF upload
  actions: read # Only for the SARIF upload, in a private repository

# Two runs at once could each post a summary. A push cancels the run before it; an old run that is repeated waits.
concurrency:
  group: consilium-${{ github.event.pull_request.number }}
  cancel-in-progress: ${{ github.run_attempt == '1' }}

jobs:
  review:
    # A run for a fork or for Dependabot gets none of these secrets. For forks, see consilium-review-forks.yml.
    if: github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false

      - id: consilium
        uses: OWNER/consilium@v3.0.0
        with:
          models: anthropic/claude-sonnet-5-5, openai/gpt-6.1-sol
          args: |
            --max-cost=2
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      - if: ${{ !cancelled() && steps.consilium.outputs.reports }}
        uses: actions/upload-artifact@v6
        with:
          name: consilium-report
          path: ${{ steps.consilium.outputs.reports }}

      # An inconclusive review must not close the alerts of an earlier one.
      - if: ${{ !cancelled() && contains(fromJSON('["pass", "fail"]'), steps.consilium.outputs.verdict) }}
        uses: github/codeql-action/upload-sarif@v4
        # A private repository has code scanning only with GitHub Code Security. If yours has it, delete this line.
        continue-on-error: ${{ github.event.repository.private }}
        with:
          sarif_file: ${{ steps.consilium.outputs.reports }}/report.sarif
          ref: refs/pull/${{ github.event.pull_request.number }}/head
          sha: ${{ github.event.pull_request.head.sha }}
