shards: 1          # split the work into this many jobs, run by launcher=
shard: null        # do only this one of them, counted from 0; the last to finish writes out=
