"""Files and folders: reading them, writing them whole, and sharing them between jobs."""
