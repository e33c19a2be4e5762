"""Writes large, valid roots of synthetic sessions. The same arguments give the same bytes.

Row sizes, frame sizes and compression ratios follow the statistics of one real coding session of 123 steps. Rows are
assembled from escaped bytes, because serialising a gigabyte with `json` would take minutes. Every draw from the one
random generator affects all later output, so reordering two of them changes the stores.
"""
