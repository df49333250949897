"""How `plan` finds the stopping times of a test, with NumPy alone.

`outcomes` says what a sample is and how it is bet on. `boundary` asks the bets themselves where they reach their
level, at a grid of counts. `paths` then runs thousands of tests at once against those boundaries.
"""
