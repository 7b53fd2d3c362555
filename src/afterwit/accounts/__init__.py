"""Who may use the server, and how much. All of it is in the store, so servers can share it."""

from afterwit.accounts.allowance import install

__all__ = ["install"]
