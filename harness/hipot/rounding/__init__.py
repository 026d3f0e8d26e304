"""Decides whether rounded numbers can meet a relation: a witness that they can, or a proof."""
