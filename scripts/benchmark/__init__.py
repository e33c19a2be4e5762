"""The benchmark: `stores` to read, `cases` to run, `probes` that time them, and the `report`."""
