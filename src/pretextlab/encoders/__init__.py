"""Encoders map rows to features."""

BUILT_IN = {
    "pretext": "pretext.encoder:Pretext",
    "view": "pretext.view_features:ViewFeatures",
    "side_by_side": "side_by_side:SideBySide",
    "tfidf": "tfidf:Tfidf",
    "svd": "svd:Svd",
    "neighbour_psi": "neighbour_psi:NeighbourPsi",
    "dense_neighbour_psi": "dense_neighbour_psi:DenseNeighbourPsi",
    "columns": "columns:ColumnFeatures",
    "fourier": "fourier:Fourier",
    "pixels": "pixels:Pixels",
    "patches": "patches:Patches",
    "hog": "hog:Hog",
    "pretrained": "pretrained.encoder:Pretrained",
    "class_names": "class_names:ClassNames",
    "precomputed": "precomputed:Precomputed",
    "joint_embedding": "joint_embedding.encoder:JointEmbedding",
    "saved": "saved:Saved",
}
