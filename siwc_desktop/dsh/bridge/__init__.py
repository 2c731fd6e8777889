"""The process that DSH's plugin starts, and speaks to over standard input and output."""
