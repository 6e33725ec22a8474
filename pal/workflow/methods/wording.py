"""A paper's words for PAL's models, strategies and ways of choosing text, and the works to cite."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from pal.evaluation.agreement.tables import written
from pal.learning.options import TWO_ALTERNATIVES
from pal.project.events import SEED_SET, Method
from pal.workflow.provenance import Route

PAL, _CHOOSING, _CRF = "Skeppstedt et al., 2016", "Skeppstedt, 2013", "Lafferty et al., 2001"
PREDICTION_POWERED, MOVER = "Angelopoulos et al., 2023", "Zou and Donner, 2008"
REFERENCES = {
    PREDICTION_POWERED: (
        "Angelopoulos, A. N., Bates, S., Fannjiang, C., Jordan, M. I., and Zrnic, T. (2023). "
        "Prediction-powered inference. Science, 382(6671), 669–674."
    ),
    _CRF: (
        "Lafferty, J., McCallum, A., and Pereira, F. (2001). Conditional random fields: "
        "Probabilistic models for segmenting and labeling sequence data. In Proceedings of the "
        "Eighteenth International Conference on Machine Learning, 282–289."
    ),
    _CHOOSING: (
        "Skeppstedt, M. (2013). Annotating named entities in clinical text by combining "
        "pre-annotation and active learning. In Proceedings of the Student Research Workshop at "
        "ACL, 74–80."
    ),
    PAL: (
        "Skeppstedt, M., Paradis, C., and Kerren, A. (2016). PAL, a tool for pre-annotation and "
        "active learning. Journal for Language Technology and Computational Linguistics, 31(1), "
        "91–110."
    ),
    MOVER: (
        "Zou, G. Y., and Donner, A. (2008). Construction of confidence limits about effect "
        "measures: A general approach. Statistics in Medicine, 27(10), 1693–1702."
    ),
}
_MODELS = {
    "ChainCRF": f"a linear-chain conditional random field (ChainCRF; {_CRF})",
    "NonStructuredLogisticRegression": (
        "a logistic regression on single tokens (NonStructuredLogisticRegression)"
    ),
    "StructuredModelFrankWolfeSSVM": (
        "a structured support vector machine (StructuredModelFrankWolfeSSVM)"
    ),
}
_STRATEGIES = {
    "margin": "the margin strategy",
    "least_confidence": "the least-confidence strategy",
    "cost_aware": "the cost-aware strategy",
    TWO_ALTERNATIVES: f"a choice between a model's two best taggings ({_CHOOSING})",
}
_ROUTES = {
    "files": "added with their labels",
    "reader": "read in documents or places that the annotators opened",
    "evaluation": "drawn at random as a test set",
    "audit": "drawn at random for an audit",
    "unknown": "chosen in a way that is not on record",
}


def joined(parts: Sequence[str], mark: str = ",") -> str:
    if len(parts) < 3 and mark == ",":
        return " and ".join(parts)
    return f"{mark} ".join([*parts[:-1], f"and {parts[-1]}"] if len(parts) > 1 else parts)


def figure_in_words(figures: Struct | Mapping[str, object], name: str) -> str:
    """Return F1 or kappa as the report's tables have it, with its interval named."""
    value, _, interval = written(figures, name).partition(" (")
    return value + "%" * (name == "f1") + f" (95% CI {interval}" * bool(interval)


def model_in_words(method: Method) -> str:
    aids = [*[f"the encoder {method.encoder}"] * bool(method.encoder), *method.resources]
    model = _MODELS.get(method.model, f"the classifier {method.model}")
    model += f" with {joined(aids)}" if aids else ""
    if not method.is_taught:
        return model
    if method.strategy:
        return f"{model} (on a shortlist by a model without the encoder, distilled from it)"
    return f"a conditional random field without an encoder, distilled on unread text from {model}"


def route_in_words(route: Route) -> str:
    """Return what follows "these sentences were"."""
    if route.kind != "pool":
        return _ROUTES[route.kind]
    if not (method := route.method):
        how = "by active learning" if route.is_active else "by PAL"
        return f"selected {how}, with settings that are not on record"
    if method.strategy == SEED_SET:
        return "selected for their variety, before there was a model"
    if method.strategy == "random":
        words = "drawn at random from the distinct unread sentences"
    elif method.is_inactive:
        words = f"selected as the easiest, by reversing {_strategy(method)}"
    elif method.strategy in _STRATEGIES:
        words = f"selected by active learning, with {_strategy(method)}"
    else:
        words = f"selected by {_strategy(method)}"
    return words + ", those with a predicted mention first" * method.prefers_chunks


def _strategy(method: Method) -> str:
    return _STRATEGIES.get(method.strategy, f"the project's own strategy ({method.strategy})")
