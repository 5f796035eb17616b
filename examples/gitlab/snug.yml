# snug's jobs. Copy this to .gitlab-ci.yml, or include it there.
.snug:
  image:
    name: <IMAGE> # fill in an image that has snug and a shell
    entrypoint: [""]
  stage: test
  needs: []
  timeout: 30m
  inherit:
    default: [tags] # choose a runner that reaches Prometheus

# Opens, updates and closes right-sizing merge requests.
# It keeps no usage, since a merge request's pipeline can read a shared runner's disk and, if a Maintainer starts it,
# GitLab's protected cache. On a protected runner, drop --no-cache, and set SNUG_CACHE_KEY and a SNUG_USAGE_CACHE_DIR that lasts.
snug:pr:
  extends: .snug
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: snug
  script:
    - snug pr --forge gitlab --no-cache

# Judges the sizing changes in each merge request. It never gets SNUG_TOKEN, which may push.
snug:review:
  extends: .snug
  rules:
    - if: $CI_MERGE_REQUEST_IID
  interruptible: true
  script:
    - SNUG_TOKEN="$SNUG_REVIEW_TOKEN" snug review --forge gitlab --fail-on risk --code-quality snug-code-quality.json
  artifacts:
    reports:
      codequality: snug-code-quality.json

# GitLab shows a merge request's findings only if the target branch has a report to compare them with.
snug:baseline:
  extends: .snug
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_STRATEGY: none
  script:
    - echo '[]' > snug-code-quality.json
  artifacts:
    reports:
      codequality: snug-code-quality.json
