"""The compiled part of the search: mapping genomes, running programs, scoring and breeding."""
