"""Trains the forecaster: its codebook first, and then the indexer and the predictor."""
