"""What is recorded about a cluster, and the state that the record folds into."""
