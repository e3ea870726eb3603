"""Works out a job's fields, its contract and the steps that must run. It changes nothing."""
