"""How `plan` finds the stopping times of a test, with NumPy alone.

The `arguments` give a `pilot` and a lift, which make a `scenario`, whose `sizes` are wanted.
`fixed_split` runs thousands of tests of its whole question at once.

A split that adapts has to be stepped through, which `paths` does for the objective alone. `outcomes` says what a sample
is there and how it is bet on, and `boundary` asks the bets themselves where they reach their level.
"""
