"""The journal's tables, by name."""

from laneherd.journal.db.rows import Table
from laneherd.journal.db.transaction import Transaction

TABLES = {name: table for name, table in vars(Transaction).items() if isinstance(table, Table)}
