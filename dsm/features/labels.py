"""The points that the detector finds. `_r` and `_l` are the subject's right and left."""

# A lid's medial and lateral points are halfway from its middle to the corners.
EYE_POINTS = (
    "exocanthion",
    "endocanthion",
    "palpebrale_superius",
    "palpebrale_inferius",
    "upper_lid_medial",
    "upper_lid_lateral",
    "lower_lid_medial",
    "lower_lid_lateral",
    "superciliare",
    "brow_medial",
    "brow_lateral",
)
MIDLINE_POINTS = (
    "pronasale",
    "subnasale",
    "labiale_superius",
    "stomion_superius",
    "stomion",
    "stomion_inferius",
    "labiale_inferius",
)
PAIRED_POINTS = (
    "alare",
    "subalare",
    "cheilion",
    "crista_philtri",
    "upper_vermilion",
    "lower_vermilion",
)
FEATURE_LABELS = (
    *(f"{name}_{side}" for side in "rl" for name in EYE_POINTS),
    *MIDLINE_POINTS,
    *(f"{name}_{side}" for side in "rl" for name in PAIRED_POINTS),
)

INDEX = {label: index for index, label in enumerate(FEATURE_LABELS)}
RIGHT_EYE_POINTS = [INDEX[f"{name}_r"] for name in EYE_POINTS]
LEFT_EYE_POINTS = [INDEX[f"{name}_l"] for name in EYE_POINTS]
NOSE_AND_MOUTH_POINTS = list(range(2 * len(EYE_POINTS), len(FEATURE_LABELS)))
# Which point each becomes in a mirror.
MIRROR_ORDER = [
    INDEX[label[:-2] + {"_r": "_l", "_l": "_r"}.get(label[-2:], label[-2:])]
    for label in FEATURE_LABELS
]
