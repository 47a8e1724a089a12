"""An articulated body: a pose's numbers in, joint positions out."""

import math

import numpy as np

from mmhar.kernels import kernel
from mmhar.recording import Array

# A pose is one number for each name. Lengths are metres and angles are degrees; all zeros stands upright.
POSE_NAMES = (
    "x",  # The anchor on the floor: between the ankles, or under the pelvis while `striding` is 1.
    "y",
    "heading",  # 0 faces away from the sensor, 90 faces right.
    "lift",  # The lowest part of the body above the floor: a jump, a bed. Below 0, limbs give way.
    "striding",
    "tip_forward",  # The whole body tipped about a level axis, as in a fall.
    "tip_right",
    "trunk",  # Forward from upright.
    "trunk_right",
    "twist",
    "legs_apart",
    "thigh_left",  # Each limb swings forward from hanging straight down.
    "thigh_right",
    "shank_left",
    "shank_right",
    "arm_left",
    "arm_right",
    "arm_out_left",
    "arm_out_right",
    "elbow_left",
    "elbow_right",
)
POSE = {name: index for index, name in enumerate(POSE_NAMES)}
_HEADING, _LIFT, _STRIDING, _TIP_FORWARD, _TIP_RIGHT, _TRUNK, _TRUNK_RIGHT, _TWIST, _APART = range(2, 11)
_THIGH, _SHANK, _ARM, _ARM_OUT, _ELBOW = range(11, 21, 2)

# From SHOULDER on, each joint is the left one, and the right one follows it.
PELVIS, NECK, HEAD = range(3)
SHOULDER, ELBOW, HAND, HIP, KNEE, ANKLE = range(3, 15, 2)
JOINT_COUNT = 15


def columns(name: str) -> list[int]:
    """Where a name is in a pose; a limb without a side, such as "thigh", means both."""
    return [POSE[name]] if name in POSE else [POSE[f"{name}_left"], POSE[f"{name}_right"]]


def centres(joints: Array) -> Array:
    """The middle of the trunk, for (..., JOINT_COUNT, 3) joints."""
    return (joints[..., PELVIS, :] + joints[..., NECK, :]) / 2


@kernel
def _extend(joints: Array, joint: int, parent: int, length: float, forward: float, right: float) -> None:
    """Hang `joint` below `parent`, swung forward and to the right; a negative length points up."""
    joints[joint, 0] = joints[parent, 0] + length * math.sin(right)
    joints[joint, 1] = joints[parent, 1] + length * math.cos(right) * math.sin(forward)
    joints[joint, 2] = joints[parent, 2] - length * math.cos(right) * math.cos(forward)


@kernel
def _bend(joints: Array, angles: Array, height_m: float) -> None:
    """Joints about the pelvis, facing y. Lengths are the usual shares of an adult's height."""
    trunk, lean, twist = -angles[_TRUNK], -angles[_TRUNK_RIGHT], angles[_TWIST]
    _extend(joints, NECK, PELVIS, -0.29 * height_m, trunk, lean)
    _extend(joints, HEAD, NECK, -0.13 * height_m, 1.1 * trunk, lean)
    for side in range(2):
        sign = 2.0 * side - 1.0
        out, arm = sign * angles[_ARM_OUT + side], angles[_ARM + side]
        _extend(joints, SHOULDER + side, NECK, sign * 0.11 * height_m, np.pi / 2, np.pi / 2 + twist)
        _extend(joints, ELBOW + side, SHOULDER + side, 0.18 * height_m, arm, out)
        _extend(joints, HAND + side, ELBOW + side, 0.20 * height_m, arm + angles[_ELBOW + side], out)
        apart = sign * angles[_APART]
        joints[HIP + side, 0] = sign * 0.06 * height_m
        _extend(joints, KNEE + side, HIP + side, 0.245 * height_m, angles[_THIGH + side], apart)
        _extend(joints, ANKLE + side, KNEE + side, 0.245 * height_m, angles[_SHANK + side], apart)


@kernel
def joint_positions(poses: Array, height_m: float) -> Array:
    """(n, JOINT_COUNT, 3) positions in the room for (n, len(POSE_NAMES)) poses, resting on the floor."""
    result = np.zeros((len(poses), JOINT_COUNT, 3))
    angles = np.empty(poses.shape[1])
    for row in range(len(poses)):
        pose, joints = poses[row], result[row]
        for column in range(len(angles)):
            angles[column] = math.radians(pose[column])
        _bend(joints, angles, height_m)
        tip = math.hypot(angles[_TIP_FORWARD], angles[_TIP_RIGHT]) + 1e-9
        tip_x, tip_y = angles[_TIP_RIGHT] / tip, angles[_TIP_FORWARD] / tip
        cos_tip, sin_tip = math.cos(tip), math.sin(tip)
        cos_heading, sin_heading = math.cos(angles[_HEADING]), math.sin(angles[_HEADING])
        lowest = np.inf
        for joint in range(JOINT_COUNT):
            x, y, z = joints[joint, 0], joints[joint, 1], joints[joint, 2]
            along = x * tip_x + y * tip_y
            moved = along * (cos_tip - 1) + z * sin_tip
            x, y, z = x + moved * tip_x, y + moved * tip_y, z * cos_tip - along * sin_tip
            joints[joint, 0] = x * cos_heading + y * sin_heading
            joints[joint, 1] = y * cos_heading - x * sin_heading
            joints[joint, 2] = z
            if not ELBOW <= joint < HIP:  # Arms give way to the floor; the rest carries the weight.
                lowest = min(lowest, z - (0.12 if joint <= NECK else 0.07))
        planted = (1 - pose[_STRIDING]) / 2
        shift_x = pose[0] - planted * (joints[ANKLE, 0] + joints[ANKLE + 1, 0])
        shift_y = pose[1] - planted * (joints[ANKLE, 1] + joints[ANKLE + 1, 1])
        for joint in range(JOINT_COUNT):
            joints[joint, 0] += shift_x
            joints[joint, 1] += shift_y
            joints[joint, 2] = max(joints[joint, 2] - lowest + min(pose[_LIFT], 0), 0.04) + max(
                pose[_LIFT], 0
            )
    return result
