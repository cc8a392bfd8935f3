# Reviews pull requests from forks, beside consilium-review.yml. Save as .github/workflows/consilium-review-forks.yml,
# and put your copy of Consilium in place of OWNER/consilium.
name: Consilium review of a fork

# The repository's Actions policy must allow this event.
on:
  pull_request_target:

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: consilium-fork-${{ github.event.pull_request.number }}
  cancel-in-progress: ${{ github.run_attempt == '1' }}

jobs:
  review-fork:
    if: github.event.pull_request.head.repo.full_name != github.repository
    # Give this environment required reviewers. Otherwise anyone who opens a pull request spends your model budget.
    environment: consilium-forks
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      # Your own default branch. Do not add `ref`: this job has your secrets, so the fork's files must stay out of it.
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false

      - uses: OWNER/consilium@v3.0.0
        with:
          models: anthropic/claude-sonnet-5-5, openai/gpt-6.1-sol
          args: |
            --max-cost=2
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
