"""scikit-learn's metadata routing. Its base class is not used, since it is not a requirement."""

from typing import Any, Self

Alias = bool | str | None
_METADATA = {
    "fit": ("sample_weight", "unlabelled"),
    "partial_fit": ("classes", "unlabelled"),
    "predict": ("other",),
    "score": ("sample_weight",),
}


class MetadataRouting:
    """As in scikit-learn's own estimators, metadata is refused until it is requested or ignored."""

    _requests: dict[tuple[str, str], Alias] = {}  # Replaced, never changed, so clones may share it.

    def get_metadata_routing(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        for method, names in _METADATA.items():
            for name in names:
                alias = self._requests.get((method, name))
                getattr(routing, method).add_request(param=name, alias=alias)
        return routing

    def set_fit_request(self, **aliases: Alias) -> Self:
        return self._request("fit", aliases)

    def set_partial_fit_request(self, **aliases: Alias) -> Self:
        return self._request("partial_fit", aliases)

    def set_predict_request(self, **aliases: Alias) -> Self:
        return self._request("predict", aliases)

    def set_score_request(self, **aliases: Alias) -> Self:
        return self._request("score", aliases)

    def _request(self, method: str, aliases: dict[str, Alias]) -> Self:
        if unknown := sorted(aliases.keys() - _METADATA[method]):
            raise TypeError(f"{method} takes no {unknown[0]}; use one of {_METADATA[method]}")
        self._requests = self._requests | {(method, name): aliases[name] for name in aliases}
        return self
