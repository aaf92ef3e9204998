"""Finds and follows candidates at full resolution, and cuts out the few that need naming."""
