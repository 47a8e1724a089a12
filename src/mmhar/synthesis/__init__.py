"""Scenes with known truth: simulated from bodies and a radar, or composed from real one-person clips."""

from mmhar.synthesis.bodies.look_alikes import LOOK_ALIKES
from mmhar.synthesis.bodies.moves import FALLS, MOVES
from mmhar.synthesis.composing.actors import Actor, cut_actor
from mmhar.synthesis.composing.composer import NoRoomError, compose_scene, draw_scene
from mmhar.synthesis.composing.intervals import action_interval, impact_time
from mmhar.synthesis.composing.sequences import compose_sequence
from mmhar.synthesis.mocap.library import Motions, load_motions
from mmhar.synthesis.radar.settings import DAILY_RADARS, Radar
from mmhar.synthesis.radar.variety import random_radar, varied_radar
from mmhar.synthesis.scene import CLUTTER, GHOST, Scene, TruePerson
from mmhar.synthesis.scenes.clips import ACTIVITIES, simulate_clip
from mmhar.synthesis.scenes.homes import EPISODES, SAFE_MOVES, simulate_episode, simulate_home
from mmhar.synthesis.scenes.routines import simulate_crossing, simulate_routine
from mmhar.synthesis.scenes.showcase import PAPER_CLASSES, demo_scene, paper_scenes

__all__ = [
    "ACTIVITIES",
    "CLUTTER",
    "DAILY_RADARS",
    "EPISODES",
    "FALLS",
    "GHOST",
    "LOOK_ALIKES",
    "MOVES",
    "PAPER_CLASSES",
    "SAFE_MOVES",
    "Actor",
    "Motions",
    "NoRoomError",
    "Radar",
    "Scene",
    "TruePerson",
    "action_interval",
    "compose_scene",
    "compose_sequence",
    "cut_actor",
    "demo_scene",
    "draw_scene",
    "impact_time",
    "load_motions",
    "paper_scenes",
    "random_radar",
    "simulate_clip",
    "simulate_crossing",
    "simulate_episode",
    "simulate_home",
    "simulate_routine",
    "varied_radar",
]
