"""A real local control plane, Postgres and Kafka, for the demo and the tests."""
