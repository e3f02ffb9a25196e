"""What `input=` may name: audio files, files of CTC scores, folders of either, and manifests."""
