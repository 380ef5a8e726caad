from tests.support.table import own_table, table

__all__ = ["own_table", "table"]
