"""roost moves a pod only when it can show that the replacement will land somewhere better."""

__version__ = "0.2.0"
