"""What a fit of the sculpted head needs beyond its population: ears, a neck and more modes."""

import numpy as np

from dsm.arrays import Floats
from dsm.head import TRAITS, Expression, Head, express
from dsm.head.neutral import neutral_head
from dsm.head.shaping import ramp
from dsm.head.traits import trait_fields
from dsm.model.gaussian_process import MM_PER_RADIAN
from dsm.surface.closest import closest_points, triangle_tree
from dsm.surface.mesh import Mesh, SurfacePoints
from dsm.surface.sampling import even_points, farthest_points

MARGIN_MM = (3.0, 45.0)  # from the face
HAIRLINE_MM = 15.0  # above the origin, beside the face
MARGIN_POINTS = 400  # on the skin, and as many again on the ears
EARS_SEEN_FROM = (1.0, 0.0, 0.5)  # the direction of a scanner's left camera
DEEPENING_MM = 9.0  # at the ears
EYES_Z_MM = 75.0

# Traits that go together between the world's peoples, in standard deviations of each.
BROAD_FEATURES = {
    "nose_width": 3.2, "tip_width": 2.5, "bridge_width": 2.0, "nose_projection": -2.6,
    "nose_root_height": -1.8, "bridge_hump": -1.5, "nose_length": -1.5, "tip_tilt": 0.6,
    "columella_drop": -1.0, "mouth_projection": 2.8, "lip_pout": 2.0, "upper_lip_height": 3.0,
    "lower_lip_height": 2.6, "mouth_width": 1.0, "philtrum_length": 0.6, "chin_projection": -1.5,
    "eye_spacing": 1.2, "eye_depth": -1.5, "lower_face_height": 0.8, "brow_ridge": -0.5,
    "forehead_bossing": 0.8,
}  # fmt: skip
FLAT_MIDFACE = {
    "face_flatness": 1.6, "face_depth": -1.5, "head_width": 1.0, "cheekbone_width": 1.6,
    "cheekbone_projection": 1.5, "cheek_fullness": 1.0, "jaw_width": 1.0, "nose_root_height": -3.0,
    "nose_projection": -2.4, "bridge_hump": -1.2, "nose_width": 1.4, "tip_width": 1.0,
    "eye_depth": -3.0, "inner_corner_depth": -2.0, "eye_spacing": 1.2, "eye_width": -1.0,
    "eye_slant": 1.3, "upper_lid_height": -1.0, "lid_hooding": 1.5, "brow_ridge": -1.2,
    "brow_height": 1.5, "mouth_projection": 1.0, "upper_lip_height": 1.0, "mouth_width": -0.8,
    "chin_projection": -1.0,
}  # fmt: skip
CORRELATED_SHARE = 0.6  # of those, in one standard deviation of the prior
EXPRESSIONS = (Expression(smile=0.4), Expression(parting_mm=4.0))


def further_modes(head: Head) -> Floats:
    """(k, v, 3) displacements of the neutral `head` that its population of heads lacks."""
    weights = [[each.get(name, 0) for name in TRAITS] for each in (BROAD_FEATURES, FLAT_MIDFACE)]
    moved = np.array([express(head, expression).mesh.vertices for expression in EXPRESSIONS])
    correlated = CORRELATED_SHARE * np.tensordot(weights, trait_fields(), 1)
    return np.concatenate([correlated, moved - head.mesh.vertices])


def deepening(head: Mesh) -> Floats:
    """A (v, 3) displacement that lengthens the head behind the eyes, for a fit to start from.

    Ears that start too far forward are flattened onto the cheeks, and hold them there. Those that
    start too far back are drawn in, or lie beyond the scan and do no harm.
    """
    return np.outer(ramp(head.vertices[:, 2], EYES_Z_MM, 0), (0, 0, -DEEPENING_MM))


def margin_places(head: Mesh, face: Mesh) -> SurfacePoints:
    """Places beside the `face`, in turn on skin and on the ears, which stop a cheek sliding."""
    places = even_points(triangle_tree(head).mesh, 10_000)
    points, on_ear = places.interpolate(head.vertices), neutral_head().ear_rings > 0
    gaps = closest_points(face, points).distances
    bare = (gaps > MARGIN_MM[0]) & (gaps < MARGIN_MM[1]) & (points[:, 1] < HAIRLINE_MM)
    bare &= ~on_ear[places.corners].any(axis=1)
    skin = places[bare][farthest_points(points[bare], MARGIN_POINTS)]

    normals = head.normals()
    on_left = np.c_[normals[:, 0] * np.sign(head.vertices[:, 0]), normals[:, 1:]]
    shown = np.flatnonzero(on_ear & (on_left @ EARS_SEEN_FROM > 0))
    oriented = np.c_[head.vertices, MM_PER_RADIAN * normals][shown]
    chosen = shown[farthest_points(oriented, MARGIN_POINTS)]
    ears = SurfacePoints(np.tile(chosen[:, None], 3), np.full((MARGIN_POINTS, 3), 1 / 3))
    return skin.joined(ears)[np.arange(2 * MARGIN_POINTS).reshape(2, -1).T.ravel()]
