"""The predictor, mix design and the k1-k3 stress model."""
