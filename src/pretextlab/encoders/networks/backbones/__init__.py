"""Backbones: networks from a batch of inputs to features (n, d)."""

BUILT_IN = {
    "convnet": "convnet:ConvNetBackbone",
    "resnet18": "resnet:ResNet18Backbone",
    "resnet50": "resnet:ResNet50Backbone",
    "vit": "vit:VitBackbone",
    "mlp": "mlp:MlpBackbone",
}
