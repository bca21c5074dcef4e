"""The benchmark. Every module in jobs/ is found by itself; jobs/reading.py shows how to add one."""
