"""The bus on Kafka. `config` is light; the other modules import aiokafka."""
