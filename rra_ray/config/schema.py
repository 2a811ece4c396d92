"""JSON Schemas of the settings files, for editors. They check one key at a time."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from rra_ray.config import model
from rra_ray.config.base import Settings
from rra_ray.config.cohort import Cohort
from rra_ray.config.kinds import KINDS
from rra_ray.config.space import SearchSpace
from rra_ray.config.table import TableMapping
from rra_ray.config.train import TrialSettings

_NAME = {"type": ["string", "number"]}
_NOTHING = {"type": "null"}
_BUILT_IN = {
    "kind": tuple(KINDS),
    "static": model.STATIC_ENCODERS,
    "temporal": model.TEMPORAL_ENCODERS,
    "continuous": (*model.TEMPORAL_ENCODERS, None),
    "discrete": (*model.TEMPORAL_ENCODERS, None),
    "fusion": model.FUSIONS,
}


class _AsWritten(GenerateJsonSchema):
    """Adds the short forms that the settings' validators accept."""

    def str_schema(self, schema: Any) -> JsonSchemaValue:
        return super().str_schema(schema) | _NAME

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        inner = super().function_before_schema(schema)
        return _either(inner, inner["items"]) if "items" in inner else inner

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def space_schema() -> JsonSchemaValue:
    schema = _generate(SearchSpace)
    types, top = schema["$defs"], schema["properties"]
    for key, names in _BUILT_IN.items():
        own_class = {"type": "string", "pattern": ":"}
        types["ModelSettings"]["properties"][key] = _either({"enum": list(names)}, own_class)
    sections = {name: top[name] for name in TrialSettings.model_fields}
    dotted = {
        f"{name}.{key}": setting
        for name, section in sections.items()
        for key, setting in types[section["$ref"].rpartition("/")[2]]["properties"].items()
    }
    options = r"^model\.options\."
    distribution = top["search"]["additionalProperties"]
    types["Search"] = {
        "type": ["object", "null"],
        "properties": dict.fromkeys(dotted, distribution),
        "patternProperties": {options: distribution},
        "additionalProperties": False,
    }
    top["search"] = {"$ref": "#/$defs/Search"}
    # A variant holds its changes directly, nested or dotted.
    variant = types["Variant"]
    del variant["properties"]["changes"]
    variant["properties"] |= sections | dotted | {"search": top["search"]}
    variant |= {"type": ["object", "null"], "patternProperties": {options: {}}}
    top |= {name: _either(top[name], _NOTHING) for name in (*sections, "variants")}
    top["demo"] = {
        "type": ["object", "null"],
        "description": "Overrides for a run without data.",
        "properties": {"stays": {"type": "integer", "minimum": 1}} | dotted,
    }
    # The file gives the name.
    del schema["required"]
    return schema


def cohort_schema() -> JsonSchemaValue:
    schema = _generate(Cohort)
    schema["properties"]["base"] = {"type": "string", "description": "The preset to start from."}
    return schema


def table_schema() -> JsonSchemaValue:
    schema = _generate(TableMapping)
    schema["$defs"]["Measure"] = _either(schema["$defs"]["Measure"], _NAME)
    return schema


SCHEMAS = {"space": space_schema, "cohort": cohort_schema, "table": table_schema}


def _generate(settings: type[Settings]) -> JsonSchemaValue:
    schema = settings.model_json_schema(schema_generator=_AsWritten)
    return {"$schema": _AsWritten.schema_dialect} | schema


def _either(*schemas: JsonSchemaValue) -> JsonSchemaValue:
    return {"anyOf": list(schemas)}
