# Ways to learn from the images that --data names, at a scale for a CPU.
name: images-small
note: >-
  This is the small scale for a CPU (32 x 32 images, small networks, short training);
  `pretextlab run images-gpu` trains larger networks for longer.
source: {kind: images, size: 32}
methods:
  pixels: {encoder: {kind: pixels}}
  untrained: {encoder: {kind: joint_embedding, epochs: 0}}
  untrained_vit: {encoder: {kind: joint_embedding, backbone: vit, epochs: 0}}
  untrained_context_encoder: {views: {kind: center}, learner: {kind: context_encoder, epochs: 0}}
  patches: {encoder: {kind: patches}}
  context_encoder: {views: {kind: center}, learner: {kind: context_encoder, epochs: 30}}
  simclr: {encoder: {kind: joint_embedding, objective: simclr}}
  vicreg: {encoder: {kind: joint_embedding, objective: vicreg}}
  spectral: {encoder: {kind: joint_embedding, objective: spectral}}
  simsiam: {encoder: {kind: joint_embedding, objective: simsiam}}
  barlow_twins: {encoder: {kind: joint_embedding, objective: barlow_twins}}
  byol: {encoder: {kind: joint_embedding, objective: byol}}
  nnclr: {encoder: {kind: joint_embedding, objective: nnclr}}
  dino: {encoder: {kind: joint_embedding, objective: dino}}
  mae: {encoder: {kind: joint_embedding, objective: mae}}
  neighbours:
    encoder:
      kind: dense_neighbour_psi
      of: [{kind: joint_embedding, objective: vicreg, epochs: 60}, {kind: patches}, {kind: hog}]
evaluation: {draws: 5}
diagnostics: {enabled: false, pairs: true}
