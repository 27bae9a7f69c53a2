# The host.
