# Save as .gitlab-ci.yml, or add the job to yours. Then set these under Settings > CI/CD > Variables:
#   CONSILIUM_PACKAGE   Consilium's npm package: the address or path of its tarball, or its name once it is published
#   GITLAB_TOKEN        a project access token with the "api" scope and the Developer role; without it nothing is posted
#   the keys of your models' providers, such as ANTHROPIC_API_KEY and OPENAI_API_KEY
consilium:
  image: node:22
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  # Two jobs at once could each post a summary.
  resource_group: consilium-$CI_MERGE_REQUEST_IID
  interruptible: true
  timeout: 30 minutes
  variables:
    CONSILIUM_MODELS: --model=anthropic/claude-sonnet-5-5 --model=openai/gpt-6.1-sol
  before_script:
    # With --global, npm does not read the merge request's .npmrc.
    - npm install --global "${CONSILIUM_PACKAGE:?Set CONSILIUM_PACKAGE}" @opencode/cli@2.2.5
  script:
    - >-
      consilium review --untrusted --pr "$CI_MERGE_REQUEST_IID" $CONSILIUM_MODELS --fail-on high --max-cost 2
      --report codequality --report-file gl-code-quality-report.json ${GITLAB_TOKEN:+--post}
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
