"""The shipped model's network: the default one, with robust heights as features. It sees 7.9 seconds."""

from mmhar.learning.networks import tcn


class Architecture(tcn.Architecture):
    features = "heights"
    dilations = (1, 2, 4, 8, 16, 8)
