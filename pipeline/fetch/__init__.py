"""Downloads a dataset's archive from Mozilla Data Collective.

A download's address is signed, so it is as secret as the key. The errors of `requests` quote it, and are never shown.
"""
