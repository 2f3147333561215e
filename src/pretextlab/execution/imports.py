"""The lock around every import that is made while steps run side by side.

Steps import their libraries late, so that a stored result costs none. When two threads enter one
package's circular imports at different modules, Python hands one of them a half-made module, and
that import fails. scikit-learn, SciPy and torch all have such circles.
"""

from threading import RLock

importing = RLock()
