# The comparison of images-small.yaml, at a scale for one GPU or several.
name: images-gpu
source: {kind: images, size: 96}
methods:
  pixels: {encoder: {kind: pixels, size: 32}}
  untrained: {encoder: {kind: joint_embedding, backbone: resnet18, epochs: 0}}
  patches: {encoder: {kind: patches}}
  context_encoder:
    views: {kind: center}
    learner: {kind: context_encoder, size: reference, epochs: 200, scale_batch: true}
  simclr:
    encoder:
      {kind: joint_embedding, objective: simclr, backbone: resnet18, projector: [2048, 128],
       epochs: 200, batch_size: 256, scale_batch: true, learning_rate: 0.002, crop: 0.2}
  vicreg:
    encoder:
      {kind: joint_embedding, objective: vicreg, backbone: resnet18, projector: [2048, 2048],
       epochs: 200, batch_size: 256, scale_batch: true, learning_rate: 0.002, crop: 0.2}
  spectral:
    encoder:
      {kind: joint_embedding, objective: spectral, backbone: resnet18, projector: [2048, 512],
       epochs: 200, batch_size: 256, scale_batch: true, learning_rate: 0.002, crop: 0.2}
  simsiam:
    encoder:
      {kind: joint_embedding, objective: simsiam, backbone: resnet18, projector: [2048, 2048],
       epochs: 200, batch_size: 256, scale_batch: true, learning_rate: 0.002, crop: 0.2}
evaluation: {draws: 10}
diagnostics: {enabled: false}
