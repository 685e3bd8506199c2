# Spreads a check over four jobs. Add it to .gitlab-ci.yml; `crashtest` is the gate.
# It expects outbox-crashtest among your devDependencies, and crashtest.yaml at the top of the repository.
.crashtest:
  stage: test
  image: node:20-trixie
  variables:
    # If the package is not installed, npx must fail, not fetch something else of that name.
    npm_config_yes: "false"
    # Every shard must test the same code, with the same seed.
    SEED: "1"
    # To accept known findings: --baseline crashtest-baseline.json
    BASELINE: ""
    # To run saved replays as regression tests: --replays crashtest-replays
    # Leave this empty until that folder holds a replay file: a folder with none is an error.
    REPLAYS: ""
  before_script:
    - npm ci

crashtest-shard:
  extends: .crashtest
  parallel: 4
  # A shard that fails must still be merged. One that wrote nothing fails the merge.
  allow_failure: true
  script:
    # Services listen on loopback only, where a docker:dind service is out of reach, so they run as local processes.
    # Leave out the broker that you do not use: Java and Maven are for Kafka. Go builds Toxiproxy.
    - apt-get update
    - apt-get install -y --no-install-recommends postgresql rabbitmq-server default-jre-headless maven golang-go
    # Build your relay here.
    - >-
      npx outbox-crashtest check --provider local --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL"
      --seed "$SEED" --out "shards/$CI_NODE_INDEX" $BASELINE $REPLAYS
  artifacts:
    when: always
    paths: [shards/]
    expire_in: 1 day

crashtest:
  extends: .crashtest
  needs: [crashtest-shard]
  script:
    - npx outbox-crashtest merge shards/* --out reports $BASELINE
  artifacts:
    when: always
    paths: [reports/]
    reports:
      junit: reports/junit.xml
