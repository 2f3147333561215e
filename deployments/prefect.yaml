# The deployments that `pretextlab up` registers. For a server of your own, start a worker for the
# pool and then deploy:
#
#   prefect worker start --pool pretextlab --type process --install-policy never
#   prefect --no-prompt deploy --all --prefect-file deployments/prefect.yaml
#
# Entry points are modules of the installed package, so a run needs no checkout and no particular
# working directory. The parameters are described in docs/operations.md.
name: pretextlab
pull: []

definitions:
  experiment: &experiment
    entrypoint: pretextlab.flows.experiment.experiment
    work_pool: &pool {name: pretextlab}

deployments:
  - <<: *experiment
    name: sst
    description: Sentiment of Stanford Sentiment Treebank sentences, learned from few labels.
    parameters: {spec: sst}

  - <<: *experiment
    name: digits
    description: One half of a digit's image predicts the other. Needs no download.
    parameters: {spec: digits}

  - <<: *experiment
    name: yearbook
    description: The year of a Yearbook portrait, after learning to fill in its centre.
    parameters: {spec: yearbook}

  - <<: *experiment
    name: simulation
    description: A generated Gaussian mixture, on which the theory can be checked.
    parameters: {spec: simulation}

  - <<: *experiment
    name: topics
    description: Generated documents from a topic model; one half predicts the other.
    parameters: {spec: topics}

  - <<: *experiment
    name: custom
    description: Your own spec. Set `spec` to the absolute path of its YAML file.

  - <<: *experiment
    name: nightly
    description: Runs `spec` each night, if it or its data has changed. Off until you resume it.
    parameters: {spec: digits, only_if_changed: true}
    schedules:
      - {slug: nightly, cron: "0 2 * * *", timezone: UTC, active: false}
