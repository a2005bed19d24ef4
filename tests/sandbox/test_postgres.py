"""The sandbox's Postgres can be restarted, dumped and restored."""


def test_a_restore_undoes_what_a_restart_keeps(postgres, postgres_url):
    postgres.sql(postgres_url, "CREATE TABLE eggs AS SELECT 1 AS n")
    backup = postgres.dump(postgres_url)
    postgres.sql(postgres_url, "INSERT INTO eggs VALUES (2)")
    postgres.process.restart()
    assert postgres.sql(postgres_url, "SELECT sum(n) FROM eggs") == "3"
    postgres.restore(postgres_url, backup)
    assert postgres.sql(postgres_url, "SELECT sum(n) FROM eggs") == "1"
