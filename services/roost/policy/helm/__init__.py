"""Policies that are kept as values of descheduler's Helm chart."""
