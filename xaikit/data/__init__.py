"""Data sets: reading tables and preparing them for models."""
