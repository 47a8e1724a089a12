"""A simulated radar: from moving bodies to detected points."""
