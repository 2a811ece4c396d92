"""The items of MIMIC-III (CareVue and MetaVision) and MIMIC-IV (MetaVision) for each channel."""

from rra_ray.data.events import Item
from rra_ray.data.units import INCHES, POUNDS, SAME

# Fahrenheit and percent need no entry: they are told by the size of the value.
_CHARTED = {
    "systolic_bp": (51, 442, 455, 6701, 220050, 220179, 225309, 224167, 227243),
    "diastolic_bp": (8368, 8440, 8441, 8555, 220051, 220180, 225310, 224643, 227242),
    "mean_bp": (52, 443, 456, 6702, 220052, 220181, 225312),
    "heart_rate": (211, 220045),
    "respiratory_rate": (618, 615, 220210, 224690),
    "oxygen_saturation": (646, 220277),
    "temperature": (676, 678, 223762, 223761),
    "glucose": (807, 811, 1529, 3744, 3745, 220621, 225664, 226537),
    "gcs_eye": (184, 220739),
    "gcs_motor": (454, 223901),
    "gcs_verbal": (723, 223900),
    "gcs_total": (198,),
    "capillary_refill": (115, 8377, 3348, 223951, 224308),
    "fio2": (190, 189, 727, 3420, 3422, 223835),
    "height": (920, 1394, 226730, 226707),
    "weight": (762, 763, 224639, 226512, 226531),
    "ph": (780, 1126, 4753, 223830),
}
_LABORATORY = {"glucose": (50809, 50931), "ph": (50820,)}
_CONVERSIONS = {920: INCHES, 1394: INCHES, 226707: INCHES, 226531: POUNDS}
# The wordings of each score, for the rows that have no `valuenum`.
_WORDINGS: dict[str, dict[int, tuple[str, ...]]] = {
    "gcs_eye": {
        1: ("1 No Response", "None"),
        2: ("2 To pain", "To Pain"),
        3: ("3 To speech", "To Speech"),
        4: ("4 Spontaneously", "Spontaneously"),
    },
    "gcs_motor": {
        1: ("1 No Response", "No response"),
        2: ("2 Abnorm extensn", "Abnormal extension"),
        3: ("3 Abnorm flexion", "Abnormal Flexion"),
        4: ("4 Flex-withdraws", "Flex-withdraws"),
        5: ("5 Localizes Pain", "Localizes Pain"),
        6: ("6 Obeys Commands", "Obeys Commands"),
    },
    "gcs_verbal": {
        1: ("1 No Response", "1.0 ET/Trach", "No Response", "No Response-ETT"),
        2: ("2 Incomp sounds", "Incomprehensible sounds"),
        3: ("3 Inapprop words", "Inappropriate Words"),
        4: ("4 Confused", "Confused"),
        5: ("5 Oriented", "Oriented"),
    },
    "capillary_refill": {
        0: ("Normal <3 secs", "Normal <3 Seconds", "Brisk"),
        1: ("Abnormal >3 secs", "Abnormal >3 Seconds", "Delayed"),
    },
}


def _items(ids_by_channel: dict[str, tuple[int, ...]]) -> list[Item]:
    return [
        Item(
            str(item),
            channel,
            _CONVERSIONS.get(item, SAME),
            {word: score for score, words in _WORDINGS.get(channel, {}).items() for word in words},
        )
        for channel, ids in ids_by_channel.items()
        for item in ids
    ]


CHART_ITEMS = _items(_CHARTED)
LAB_ITEMS = _items(_LABORATORY)
