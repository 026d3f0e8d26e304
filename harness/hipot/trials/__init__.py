"""The runtime of slow work: trials, their cache, worker processes and clusters."""
