"""A classical model as a NumPy archive, and the migration of format 1's archives."""

import io
import json
from dataclasses import fields
from types import SimpleNamespace
from typing import Any
from zipfile import ZipFile

import numpy as np

from rra_ray.data.features import Array
from rra_ray.models.build import classifier_class, resolve
from rra_ray.models.classical.classifier import Classifier
from rra_ray.models.classical.forest import Forest
from rra_ray.models.classical.scaled import Scaled


def dumps(classifier: Any, code_vectors: Array | None) -> bytes:
    arrays = {field.name: getattr(classifier, field.name) for field in fields(classifier)}
    if code_vectors is not None:
        arrays["code_vectors"] = code_vectors
    np.savez(file := io.BytesIO(), allow_pickle=False, **arrays)
    return file.getvalue()


def loads(kind: str, content: bytes) -> tuple[Classifier, Array | None]:
    arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))
    code_vectors = arrays.pop("code_vectors", None)
    if list(arrays) == ["classifier"]:
        return _migrate(kind, arrays["classifier"]), code_vectors
    return classifier_class(kind)(**arrays), code_vectors


def _migrate(kind: str, content: Array) -> Any:
    """One array of bytes held LightGBM's text, or a skops archive of scikit-learn's objects."""
    if kind == "lightgbm":
        return resolve(kind)(content)
    archive = ZipFile(io.BytesIO(content.tobytes()))
    stored = _plain(json.loads(archive.read("schema.json")), archive)
    if kind != "random_forest":
        return Scaled.of_estimator(**stored)
    trees = [estimator.tree_ for estimator in stored]
    for tree in trees:
        vars(tree).update({name: tree.nodes[name] for name in tree.nodes.dtype.names})
        tree.children_left, tree.children_right = tree.left_child, tree.right_child
        tree.value = tree.values
    return Forest.of_trees(trees)


def _plain(node: dict[str, Any], archive: ZipFile) -> Any:
    """An object becomes its attributes alone, so no class is imported or built."""
    match node["__loader__"]:
        case "JsonNode":
            return json.loads(node["content"])
        case "NdArrayNode":
            return np.load(io.BytesIO(archive.read(node["file"])), allow_pickle=False)
        case "ListNode":
            return [_plain(item, archive) for item in node["content"]]
        case "DictNode":
            return {key: _plain(item, archive) for key, item in node["content"].items()}
    return SimpleNamespace(**_plain(node["content"], archive))
