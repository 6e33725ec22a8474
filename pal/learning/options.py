"""The settings that steer learning and selection. docs/settings.md describes each."""

from dataclasses import dataclass, fields
from typing import Literal, get_args

from pal.learning.own_code import OwnCode

ModelName = Literal["ChainCRF", "NonStructuredLogisticRegression", "StructuredModelFrankWolfeSSVM"]
StrategyName = Literal["margin", "least_confidence", "cost_aware", "random"]
TWO_ALTERNATIVES = "two_alternatives"  # the annotation page's method, which a simulation can replay
OWN = "own"  # in a simulation: the classifier or the function in settings.py
SIMULATED_MODELS = (*get_args(ModelName), OWN)
SIMULATED_STRATEGIES = (*get_args(StrategyName), TWO_ALTERNATIVES, OWN)
_OF_FOLDS = ("use_cross_validation", "nr_of_cross_validation_splits")
_OF_SELECTION = (
    *("selection_strategy", "maximum_samples_to_search_among", "prefer_predicted_chunks"),
    *("inactive_learning", "encoder_shortlist", "target_neither_share"),
)


@dataclass(frozen=True)
class Options:
    model_type: ModelName | OwnCode = "ChainCRF"
    c_value: float = 1
    use_cross_validation: bool = False
    nr_of_cross_validation_splits: int = 5
    max_iterations: int = 1000
    random_seed: int = 1

    number_of_previous_words: int | None = None  # None leaves it to the model
    number_of_following_words: int | None = None
    use_current_word_as_feature: bool = True
    min_df_current: float = 1
    min_df_context: float = 2
    max_df_current: float = 1.0
    max_df_context: float = 1.0
    whether_to_use_word2vec: bool = False
    whether_to_use_clustering: bool = False
    use_pool_vectors: bool = True

    selection_strategy: StrategyName | OwnCode = "margin"
    maximum_samples_to_search_among: int | Literal["all"] = "all"
    prefer_predicted_chunks: bool = False
    inactive_learning: bool = False
    encoder_shortlist: int = 1_000
    target_neither_share: float = 0.2

    def for_fitting(self) -> dict[str, object]:
        """Return the options that one model's weights may depend on."""
        names = (option.name for option in fields(Options))
        return {
            name: getattr(self, name) for name in names if name not in _OF_FOLDS + _OF_SELECTION
        }

    def for_folds(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in _OF_FOLDS}

    @property
    def model_name(self) -> str:
        return str(self.model_type)

    @property
    def own_classifier(self) -> OwnCode | None:
        return self.model_type if isinstance(self.model_type, OwnCode) else None

    @property
    def own_strategy(self) -> OwnCode | None:
        return self.selection_strategy if isinstance(self.selection_strategy, OwnCode) else None

    @property
    def needs_pool_vectors(self) -> bool:
        return self.use_pool_vectors and self.model_type == "ChainCRF"

    @property
    def selects_actively(self) -> bool:
        """Whether selection seeks out the sentences that a model finds hard."""
        return self.selection_strategy != "random" and not self.inactive_learning

    @property
    def window(self) -> tuple[int, ...]:
        """Offsets from the current word, itself included."""
        usual = 2 if self.model_type == "ChainCRF" else 1
        sides = (self.number_of_previous_words, self.number_of_following_words)
        before, after = (usual if words is None else words for words in sides)
        return tuple(range(-before, after + 1))
