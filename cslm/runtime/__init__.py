"""What every job runs on: options, devices, threads, processes, and the record of its decisions."""
