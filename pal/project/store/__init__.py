"""How a project is kept on disk: transactions, the lock, records and caches."""
