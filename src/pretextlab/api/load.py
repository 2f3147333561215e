"""Opens what a finished run or fit has left, as a scikit-learn estimator."""

from pathlib import Path
from typing import TYPE_CHECKING

from pretextlab.api.messages import naming_arguments
from pretextlab.model.fine_tuned import FineTunedNetwork
from pretextlab.model.predictor_files import holds_predictor, open_predictor
from pretextlab.model.saving import is_fine_tuned
from pretextlab.model.transformer import PsiTransformer
from pretextlab.store.runs import model_folder

if TYPE_CHECKING:
    from pretextlab.api.estimators.loading import Estimator


@naming_arguments()
def load(
    run: str | Path,
    method: str | None = None,
    *,
    allow_code: bool = False,
    allow_shift: bool = False,
) -> "PsiTransformer | FineTunedNetwork | Estimator":
    """Open the model of a fit as its estimator, or the psi of a run as a transformer.

    Args:
        run: A model's folder; a run's folder or id; or a spec's name, for its latest run.
        method: The name of one of the model's encoders, which is then returned as a transformer.
            By default a run gives its spec's `export`, and a fit its whole estimator.
        allow_code: Whether to import code from outside pretextlab, if the model names any.
        allow_shift: Whether the result only warns of new data that is unlike the training data,
            such as a column in another unit. By default that is an error.

    Returns:
        A fitted `FewLabelClassifier`, `FewLabelRegressor`, `FewLabelTagger` or `PsiTransformer`.
        For a method with the head `finetune`, the transformer also has `predict` and
        `predict_proba`.

    Raises:
        InputError: If there is no such run or method, or the model is damaged.

    Example:
        >>> import tempfile
        >>> import pretextlab
        >>> texts = ["red apple", "green apple", "fast car", "slow car"] * 3
        >>> labels = ["fruit", "fruit", "car", "car"] * 3
        >>> fitted = pretextlab.FewLabelClassifier().fit(texts, labels)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     fitted.save(f"{folder}/model")
        ...     model = pretextlab.load(f"{folder}/model")
        >>> model.predict(["an apple"]).tolist()
        ['fruit']
    """
    folder = model_folder(run)
    if method is None and holds_predictor(folder):
        # The estimators bring all that a fit needs, which a transformer can do without.
        from pretextlab.api.estimators.loading import estimator_of

        estimator = estimator_of(open_predictor(folder, allow_code=allow_code))
        estimator.allow_shift = allow_shift
        return estimator
    transformer = FineTunedNetwork if is_fine_tuned(folder, method) else PsiTransformer
    return transformer(str(folder), method, allow_code, allow_shift).fit()
