"""The one port that real vehicles reach: HTTPS in front of the vehicles' routes.

It is a process of its own, so that the cache holds no key and any relay can stand behind it.
"""
