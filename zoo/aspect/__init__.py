"""Aspect modules: an encoder's tokens (B, T, dim) and each sample's aspect -> tokens of that shape."""

from zoo.registry import register

register(
    "aspect",
    "film",
    "zoo.aspect.modules:Film",
    summary="The aspect scales and shifts each feature",
    paper="Perez et al. 2018",
)
register("aspect", "concat", "zoo.aspect.modules:Concat", summary="The aspect is joined to each token")
