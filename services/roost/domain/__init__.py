"""Facts, events and commands: the words that every other package shares."""
