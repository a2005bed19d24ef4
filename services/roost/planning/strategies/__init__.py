"""Strategies name misplaced pods and give the cluster a penalty, one strategy a module."""
