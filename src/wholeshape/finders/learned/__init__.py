"""The default finder: small networks over frozen backbones, taught on scenes composed from the examples."""
