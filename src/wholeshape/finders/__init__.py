"""Finders: each chains the stages from a photo to scored proposals."""
