"""The database: connections, transactions, tables and versions."""
