"""The message bus: Kafka, or in-process."""
