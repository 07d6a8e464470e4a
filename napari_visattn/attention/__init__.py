"""The stochastic attention model of Kimura et al., a file for each layer."""
