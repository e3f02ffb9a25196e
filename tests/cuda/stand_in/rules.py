"""How CUDA differs from the CPU: which operations make the host wait, and which ones autocast changes."""

import torch

_ALWAYS_WAIT = {
    *("_local_scalar_dense", "equal", "allclose", "nonzero", "masked_select", "bincount", "histc"),
    *("_unique", "_unique2", "unique_dim", "unique_consecutive", "unique_dim_consecutive"),
}
_READ_THEIR_VALUE = {"masked_fill", "masked_fill_", "index_fill", "index_fill_"}
_PUTS = {"index_put", "index_put_", "_index_put_impl_"}
INDEXING = {"index", *_PUTS}
PRODUCTS = {"mm", "bmm", "mv", "addmm", "addmm_", "baddbmm", "baddbmm_", "addmv", "addmv_", "dot"}

# From "CUDA Op-Specific Behavior" in the manual of torch.amp.
_TO_LOWER_PRECISION = {
    *("addbmm", "addmm", "addmv", "addr", "baddbmm", "bmm", "conv1d", "conv2d", "einsum", "linear"),
    *("matmul", "mm", "mv", "prelu", "scaled_dot_product_attention"),
}
_TO_FLOAT32 = {
    *("binary_cross_entropy_with_logits", "cosine_similarity", "cross_entropy", "cumprod", "cumsum", "exp"),
    *("expm1", "group_norm", "kl_div", "layer_norm", "log", "log10", "log1p", "log2", "log_softmax"),
    *("logsumexp", "mse_loss", "nll_loss", "norm", "normalize", "pow", "prod", "rdiv", "reciprocal"),
    *("rpow", "rsqrt", "rtruediv", "softmax", "softplus", "sum"),
}
_TO_WIDEST = {"addcdiv", "addcmul", "atan2", "cross", "dot", "index_put", "scatter_add", "tensordot"}


def cause_of_wait(name, args, kwargs):
    """Why the host would wait for a GPU in this operation, or None."""
    if name in _ALWAYS_WAIT:
        return "item" if name == "_local_scalar_dense" else name.strip("_2")
    if name == "repeat_interleave" and kwargs.get("output_size") is None:
        return "repeat_interleave without a size"
    if name == "segment_reduce" and not kwargs.get("unsafe"):
        return "segment_reduce's checks"
    if name in _READ_THEIR_VALUE and getattr(args[-1], "is_cuda", False):
        return f"{name} with a tensor"
    return _wait_in_indexing(name, args) if name in INDEXING else None


def _wait_in_indexing(name, args):
    indices = [index for index in args[1] if index is not None]
    masks = [index for index in indices if index.dtype in (torch.bool, torch.uint8)]
    if not all(index.is_cuda for index in indices):
        return "indices from the host"
    if name in _PUTS and not args[2].is_cuda:
        is_masked_fill = len(masks) == len(indices) == 1 and not any(args[3:4])
        return None if is_masked_fill else "a number put at indices"
    return "boolean indexing" if masks else None


def autocast_type(name, tensors):
    """The type that autocast gives to the function's floating-point `tensors`, or None if it leaves them."""
    if name in _TO_LOWER_PRECISION:
        return torch.get_autocast_dtype("cuda")
    is_mixed = name in _TO_WIDEST and any(tensor.dtype == torch.float32 for tensor in tensors)
    return torch.float32 if name in _TO_FLOAT32 or is_mixed else None
