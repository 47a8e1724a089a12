"""Whether input can be trusted."""
