"""Functions of arrays that answer: do explainers agree, are they right, and why do they differ?"""
