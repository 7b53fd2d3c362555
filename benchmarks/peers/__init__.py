"""Afterwit beside mem0 and LangMem: `benchmarks.peers.speed` and `benchmarks.peers.learning`."""
