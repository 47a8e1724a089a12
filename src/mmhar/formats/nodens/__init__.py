"""The messages and logs of NodeNs sensors."""
