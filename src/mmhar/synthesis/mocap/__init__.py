"""Bodies driven by recorded joints."""
