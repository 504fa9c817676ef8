"""Evidence that an operator has left out of the map."""

from strandline_coordinator.storage.store import Store


def excluded_nodes(store: Store) -> frozenset[str]:
    return frozenset(node for (node,) in store.db.execute("SELECT node FROM exclusions"))


def set_excluded(store: Store, node: str, excluded: bool) -> None:
    add, remove = "REPLACE INTO exclusions VALUES (?)", "DELETE FROM exclusions WHERE node = ?"
    store.db.execute(add if excluded else remove, (node,))
