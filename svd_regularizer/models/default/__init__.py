"""The default method: the SVD sees every item's text as it would see a new one's."""
