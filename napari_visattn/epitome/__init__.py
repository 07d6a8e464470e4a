"""The stel epitome of Jojic et al. and its relatives."""
