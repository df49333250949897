"""What users run: an experiment, a decision, an evaluation, a simulation, a forecast and a plan."""
