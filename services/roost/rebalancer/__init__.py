"""The hub service that journals facts and opens moves."""
