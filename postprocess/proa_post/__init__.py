"""Reads and plots the runs that proa writes."""
