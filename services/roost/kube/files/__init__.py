"""Clusters saved in files, by kubectl or by `roost snapshot`."""
