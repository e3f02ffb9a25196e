"""Where a Hugging Face model's files are: in a folder, or at one commit on the hub."""

from pathlib import Path
from typing import Any, NamedTuple, Self

from cslm.disk.files import FilePath
from cslm.disk.pretrained_files import ADAPTER_CONFIG, CONFIG, HUB_PREFIX, is_hub_name, split_hub_name
from cslm.errors import InputError


class Place(NamedTuple):
    name: str  # for transformers
    commit: str | None = None  # None for a folder

    @classmethod
    def of(cls, path: FilePath) -> Self:
        """The place of a folder or of `hf:NAME`, whose revision is resolved now."""
        from huggingface_hub.errors import HFValidationError
        from huggingface_hub.utils import validate_repo_id
        from transformers.utils import cached_file

        name, revision = split_hub_name(path) if is_hub_name(path) else (str(path), "")
        if Path(name).is_dir():
            return cls(name)
        try:
            validate_repo_id(name)
        except HFValidationError:
            raise InputError(
                f"{path}: is no folder, and no name on the hub; write one as hf:distilbert/distilgpt2"
            ) from None
        try:
            config = cached_file(name, CONFIG, revision=revision)
        except OSError:
            if not cls(name, revision).has(ADAPTER_CONFIG):
                raise
            config = cached_file(name, ADAPTER_CONFIG, revision=revision)
        if config is None:
            raise InputError(f"{path}: has no {CONFIG}; name a model such as GPT-2")
        return cls(name, Path(config).parent.name)  # the cache keeps it in snapshots/COMMIT

    @property
    def pinned_name(self) -> str | None:
        """`hf:NAME@COMMIT`, or None for a folder."""
        return self.commit and f"{HUB_PREFIX}{self.name}@{self.commit}"

    @property
    def keywords(self) -> dict[str, Any]:
        """For `from_pretrained`. No code from the model is run."""
        return {"revision": self.commit or "main", "trust_remote_code": False}

    def file(self, name: str) -> Path:
        """The path of a file that is there, which is downloaded if need be."""
        from transformers.utils import cached_file

        return Path(cached_file(self.name, name, revision=self.commit))

    def has(self, *files: str) -> bool:
        """Whether any of the `files` is there. None is downloaded, and the cache is asked before the hub."""
        if not self.commit:
            return any(Path(self.name, file).is_file() for file in files)
        from huggingface_hub import try_to_load_from_cache

        # Each is a path, None if the cache cannot tell, or a mark that the hub has no such file.
        cached = {file: try_to_load_from_cache(self.name, file, revision=self.commit) for file in files}
        unknown = (file for file in files if cached[file] is None)
        return any(isinstance(each, str) for each in cached.values()) or any(map(self._is_on_hub, unknown))

    def _is_on_hub(self, file: str) -> bool:
        from huggingface_hub import file_exists

        try:
            return file_exists(self.name, file, revision=self.commit)
        except Exception:  # loading then says what is wrong with the name or the network
            return False

    def keeps_safetensors(self, safe: tuple[str, ...], pickled: tuple[str, ...], allow_pickle: bool) -> bool:
        """False if the weights are only in a pickle, which is refused unless it is allowed."""
        if self.has(*safe) or not self.has(*pickled):
            return True
        if not allow_pickle:
            raise InputError(
                f"{self.name}: has its weights only in a pickle, {pickled[0]}, which may hold code; save it "
                "as safetensors, or give allow_pickle=true if you trust it"
            )
        return False
