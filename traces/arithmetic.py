"""Keeps the app's `decimal` precision, rounding and traps away from Warlock's costs."""

import decimal
from contextlib import AbstractContextManager

# Whatever is left out here would come from `decimal.DefaultContext`, which the app may change too.
_STANDARD = decimal.Context(
    prec=28,
    rounding=decimal.ROUND_HALF_EVEN,
    Emin=-999_999,
    Emax=999_999,
    capitals=1,
    clamp=0,
    traps=[decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow],
)


def own_arithmetic() -> AbstractContextManager[decimal.Context]:
    return decimal.localcontext(_STANDARD)
