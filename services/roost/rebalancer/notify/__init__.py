"""Tells webhooks and Slack about moves and the breaker, from the outbox."""
