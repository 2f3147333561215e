"""Heads predict labels from features."""

BUILT_IN = {
    "ridge": "ridge:RidgeHead",
    "pcr": "pcr:PcrHead",
    "relevance": "relevance:RelevanceHead",
    "logistic": "logistic:LogisticHead",
    "svm": "svm:SvmHead",
    "gaussian_process": "gaussian_process:GaussianProcessHead",
    "forest": "forest:ForestHead",
    "distilled_forest": "distilled_forest:DistilledForestHead",
    "boosting": "boosting:BoostingHead",
    "neighbours": "neighbours:NeighboursHead",
    "prototypes": "prototypes:PrototypesHead",
    "label_spreading": "label_spreading:LabelSpreadingHead",
    "novelty": "novelty:NoveltyHead",
    "rebalanced": "rebalanced:RebalancedHead",
    "transformed": "transformed:TransformedHead",
    "blend": "blend:BlendHead",
    "constant": "constant:ConstantHead",
    "resnet18": "resnet18:ResNet18",
    "finetune": "finetune:FineTune",
}
