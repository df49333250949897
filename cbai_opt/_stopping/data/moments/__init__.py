"""Estimates that are nearly Gaussian, from the moments of units, ratios, covariates and periods."""
