"""Decide what a sheet's cells mean, record that in a `Schema`, and parse the cells by it.

`layout`, `rows` and `columns` infer whatever the user has not stated, and `infer` combines them.
`table` and `apply` only follow the schema. Every doubt is a `Diagnostic`.
"""
