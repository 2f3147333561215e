"""Heads predict labels from features."""

BUILT_IN = {
    "ridge": "ridge:RidgeHead",
    "pcr": "pcr:PcrHead",
    "relevance": "relevance:RelevanceHead",
    "logistic": "logistic:LogisticHead",
    "svm": "svm:SvmHead",
    "forest": "forest:ForestHead",
    "distilled_forest": "distilled_forest:DistilledForestHead",
    "boosting": "boosting:BoostingHead",
    "neighbours": "neighbours:NeighboursHead",
    "prototypes": "prototypes:PrototypesHead",
    "label_spreading": "label_spreading:LabelSpreadingHead",
    "novelty": "novelty:NoveltyHead",
    "rebalanced": "rebalanced:RebalancedHead",
    "blend": "blend:BlendHead",
    "constant": "constant:ConstantHead",
    "resnet18": "resnet18:ResNet18",
    "finetune": "finetune:FineTune",
}
