"""What every process needs: logs, health, traces, retries, supervision and its files."""
