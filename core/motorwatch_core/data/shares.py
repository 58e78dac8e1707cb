"""Shares as people read them."""


def percent(share: float) -> str:
    """Return whole percent, but never 100% for less than all, nor 0% for more than nothing."""
    whole = f"{share:.0%}"
    if whole == "100%" and 1 - share > 1e-9:
        return f"{min(share, 0.999):.1%}"
    if whole == "0%" and share > 1e-9:
        return f"{share:.1%}" if share >= 0.0005 else "under 0.1%"
    return whole
