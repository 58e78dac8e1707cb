"""Brings a store that an earlier version wrote up to date.

The revisions in `store/migrations` change only the schema, and set the measurements of revision `first`
aside. This package moves those once the schema is the newest, with the code that stores new measurements. So
it holds no second copy of any format, and a later revision need not know of it.
"""
