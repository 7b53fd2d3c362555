"""Which addresses the page reader may connect to."""

import socket
from collections.abc import Callable, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Resolver = Callable[[str], Sequence[str]]
"""From a host name to its addresses."""

_NAT64 = ip_network("64:ff9b::/96")


def resolve(host: str) -> list[str]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def is_allowed(address: str, allowed_networks: str) -> bool:
    """A public address, or one that the operator listed."""
    target = _unwrapped(ip_address(address))
    listed = allowed_networks.replace(",", " ").split()
    if any(target in ip_network(network, strict=False) for network in listed):
        return True
    is_site_local = isinstance(target, IPv6Address) and target.is_site_local
    return target.is_global and not (target.is_multicast or target.is_reserved or is_site_local)


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """Some IPv6 addresses only carry an IPv4 one, which is where the packets end up."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
