# Save as .gitlab-ci.yml, or add its parts to yours. Then set these under Settings > CI/CD > Variables:
#   CONSILIUM_PACKAGE   Consilium's npm package: the address or path of its tarball, or its name once it is published
#   GITLAB_TOKEN        a project access token with the "api" scope and the Developer role; without it nothing is posted
#   the keys of your models' providers, such as ANTHROPIC_API_KEY and OPENAI_API_KEY

# Without these rules, the review gets a merge request pipeline to itself, and your other jobs stay in the branch
# pipeline. GitLab looks at only one pipeline before a merge, so a passed review could let failed tests through.
# With them, a merge request has one pipeline. A job of yours that has `rules` or `only` must allow that pipeline too.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH || $CI_COMMIT_REF_PROTECTED == "true"
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS
      when: never
    - when: always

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

# The Code Quality widget shows what the target branch's report lacks, and shows nothing if there is no such report.
# A review tells only of the change, so that report is empty. No model is called.
consilium-target-report:
  image: node:22
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
    - if: $CI_COMMIT_BRANCH && $CI_COMMIT_REF_PROTECTED == "true"
  needs: []
  variables:
    GIT_STRATEGY: none
  before_script: []
  script:
    - echo '[]' > gl-code-quality-report.json
  artifacts:
    expire_in: never
    reports:
      codequality: gl-code-quality-report.json
