"""The shape Boltzmann machine of Kihara et al. (2016), as a shape prior."""
