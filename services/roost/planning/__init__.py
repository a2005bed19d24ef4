"""What to do next: strategies, forecasts, the search, and the steps of an operation."""
