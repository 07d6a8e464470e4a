"""The models that Kimura et al. compare theirs with. Each yields (first frame, maps) batches."""
