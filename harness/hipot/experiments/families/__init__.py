"""Families of models, behind one interface to fit and predict."""
