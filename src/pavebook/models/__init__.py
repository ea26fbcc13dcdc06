"""Estimators and optimisers. They depend on no other pavebook package."""
