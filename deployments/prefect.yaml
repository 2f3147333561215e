# The deployments that `pretextlab up` registers. For a server of your own, start a worker for the
# pool and then deploy:
#
#   prefect worker start --pool pretextlab --type process --install-policy never
#   prefect --no-prompt deploy --all --prefect-file deployments/prefect.yaml
#
# Entry points are modules of the installed package, so a run needs no checkout and no particular
# working directory. The parameters are described in docs/how-to/services.md.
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
    description: The year of a Yearbook portrait. Runs yearbook-paper on a GPU workstation, else yearbook-small.
    parameters: {spec: yearbook}

  - <<: *experiment
    name: yearbook-small
    description: The Yearbook experiment at a size that suits a CPU.
    parameters: {spec: yearbook-small}

  - <<: *experiment
    name: yearbook-paper
    description: The Yearbook experiment at full size, for a GPU.
    parameters: {spec: yearbook-paper}

  - <<: *experiment
    name: images-small
    description: Ways to learn from the images that `data` names, at a size that suits a CPU.
    parameters: {spec: images-small}

  - <<: *experiment
    name: images-gpu
    description: The same comparison with larger networks, for a GPU.
    parameters: {spec: images-gpu}

  - <<: *experiment
    name: simulation
    description: A generated Gaussian mixture, on which the theory can be checked.
    parameters: {spec: simulation}

  - <<: *experiment
    name: topics
    description: Generated documents from a topic model; one half predicts the other.
    parameters: {spec: topics}

  - <<: *experiment
    name: walk
    description: The digits; how pairs and accuracy change with the length of the walk to a partner.
    parameters: {spec: walk}

  - <<: *experiment
    name: custom
    description: Your own spec. Set `spec` to the absolute path of its YAML file.

  - <<: *experiment
    name: nightly
    description: Runs `spec` each night, if it or its data has changed. Off until switched on.
    parameters: {spec: digits, only_if_changed: true}
    schedules:
      - {slug: nightly, cron: "0 2 * * *", timezone: UTC, active: false}

  - name: grid
    description: A spec at every point of a grid. Set `file` to the absolute path of your own sweep.
    entrypoint: pretextlab.flows.sweep.sweep
    work_pool: *pool
    parameters: {file: sst-pairs}

  - name: custom
    description: Methods by data sets by seeds. Set `file` to the absolute path of your own benchmark.
    entrypoint: pretextlab.flows.benchmark.benchmark
    work_pool: *pool
    parameters: {file: example}

  - name: custom
    description: Ranks the pretexts that suit your data. Set `data` to its absolute path, and `label`.
    entrypoint: pretextlab.flows.advise.advise
    work_pool: *pool

  - name: custom
    description: Fits a model to partly labelled data. Set `data` to its absolute path, and `label`.
    entrypoint: pretextlab.flows.fit.fit
    work_pool: *pool
