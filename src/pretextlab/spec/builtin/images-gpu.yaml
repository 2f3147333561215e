# The comparison of images-small.yaml, at a scale for a GPU. The objectives have their papers'
# settings for ImageNet at a batch of 256, with narrower heads where those had 8,192 or more.
name: images-gpu
source: {kind: images, size: 96}
methods:
  pixels: {encoder: {kind: pixels, size: 32}}
  untrained: {encoder: {kind: joint_embedding, backbone: resnet18, epochs: 0}}
  untrained_vit:
    encoder:
      kind: joint_embedding
      backbone: &vit {kind: vit, patch: 8, width: 384, depth: 12, heads: 6}
      epochs: 0
  patches: {encoder: {kind: patches}}
  context_encoder:
    views: {kind: center}
    learner: {kind: context_encoder, size: reference, epochs: 200}
  simclr:
    encoder:
      <<: &resnet {kind: joint_embedding, backbone: resnet18, epochs: 200, batch_size: 256}
      objective: {kind: simclr, projector: [2048, 128], temperature: 0.1}
      augmentation: [{kind: standard, side: 1, crop: 0.08, color: 1}, blur]
      optimizer: {kind: lars, learning_rate: 1.2, weight_decay: 1.0e-6, trust: 0.001}
  vicreg:
    encoder: &vicreg
      <<: *resnet
      objective: {kind: vicreg, projector: [2048, 2048, 2048]}
      augmentation: &byol_views [{kind: standard, side: 1, crop: 0.08}, blur, solarize]
      optimizer: {kind: lars, learning_rate: 0.4, weight_decay: 1.0e-6, trust: 0.001}
  spectral:
    encoder:
      <<: *resnet
      objective: {kind: spectral, projector: [2048, 2048, 2048]}
      augmentation: &simsiam_views [{kind: standard, side: 1, crop: 0.2}, blur]
      optimizer: {kind: sgd, learning_rate: 0.05, weight_decay: 0.0001}
  simsiam:
    encoder:
      <<: *resnet
      objective:
        {kind: simsiam, projector: [2048, 2048, 2048], projector_rate: 1, predictor_rate: 1}
      augmentation: *simsiam_views
      optimizer: {kind: sgd, learning_rate: 0.05, weight_decay: 0.0001, warm_up: 0}
  barlow_twins:
    encoder:
      <<: *resnet
      objective: {kind: barlow_twins, projector: [2048, 2048, 2048], redundancy: 0.005}
      augmentation: *byol_views
      # `clip` stands in for the paper's lower rate for biases and norms. LARS rescales the rest.
      optimizer: {kind: lars, learning_rate: 0.2, weight_decay: 1.5e-6, trust: 0.001, clip: 1}
  byol:
    encoder:
      <<: *resnet
      objective:
        {kind: byol, projector: [4096, 256], projector_rate: 1, predictor_rate: 1, momentum: 0.99}
      augmentation: *byol_views
      optimizer: {kind: lars, learning_rate: 0.3, weight_decay: 1.0e-6, trust: 0.001}
  nnclr:
    encoder:
      <<: *resnet
      objective: {kind: nnclr, projector: [2048, 2048, 256], temperature: 0.1, queue: 32768}
      augmentation: *byol_views
      optimizer: {kind: lars, learning_rate: 0.3, weight_decay: 1.0e-6, trust: 0.001}
  dino:
    encoder:
      <<: *resnet
      backbone: *vit
      objective:
        {kind: dino, projector: [2048, 2048, 256], prototypes: 16384, standardise: false,
         momentum: 0.996, local_crops: 8, local_side: 0.43}
      augmentation: [{kind: standard, side: 1, crop: 0.32}, blur, solarize]
      optimizer: {kind: adamw, learning_rate: 0.0005, weight_decay: 0.04, warm_up: 0.05, clip: 3}
  mae:
    encoder:
      kind: joint_embedding
      backbone: *vit
      epochs: 800
      batch_size: 256
      objective: {kind: mae, decoder_width: 256, decoder_depth: 4}
      augmentation: {kind: standard, side: 1, crop: 0.2, color: 0}
      optimizer: {kind: adamw, learning_rate: 0.00015, betas: [0.9, 0.95], warm_up: 0.05}
  neighbours:
    encoder:
      kind: dense_neighbour_psi
      of: [*vicreg, {kind: patches}, {kind: hog}]
      weights: [3, 1, 1]
evaluation: {draws: 10}
diagnostics: {enabled: false, pairs: true}
