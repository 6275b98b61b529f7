"""OpenAI's CLIP transformers, for inference on a CPU, straight from the checkpoint.

Same result as open_clip's modules, but nothing is initialised only to be overwritten, each tower loads
alone, and the last image block is computed for the class token only. In bfloat16 the blocks' weights are
packed once for oneDNN, with the activation fused in. The patches, the norms and the sum that runs through the
blocks stay in float32: that costs 4% more time, and leaves an eighth of the error.
"""

from functools import cache
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor

HEAD_WIDTH = 64
QUICK_GELU = 1.702  # quick_gelu(x) = silu(1.702 x) / 1.702, and both factors fold into the weights


def supports(config: dict[str, Any]) -> bool:
    """Whether an open_clip model configuration describes nothing but what is implemented here."""
    text = config.get("text_cfg", {})
    return (
        config.keys() == {"embed_dim", "quick_gelu", "vision_cfg", "text_cfg"}
        and config["quick_gelu"]
        and config["vision_cfg"].keys() == {"image_size", "layers", "width", "patch_size"}
        and isinstance(config["vision_cfg"]["layers"], int)
        and text.keys() == {"context_length", "vocab_size", "width", "heads", "layers"}
        and text["width"] == text["heads"] * HEAD_WIDTH
    )


@cache
def runs_bfloat16() -> bool:
    """Whether oneDNN does, at any speed: it emulates the type on every processor with AVX-512."""
    return bool(torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported())


class _Checkpoint:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self, name: str, scale: float = 1.0) -> Tensor:
        # Opened for each tensor, or the whole mapped file would stay resident beside the copies.
        with safe_open(self.path, "pt") as file:
            return file.get_tensor(name).float() * scale

    def norm(self, name: str) -> tuple[Tensor, Tensor]:
        return self.read(f"{name}.weight"), self.read(f"{name}.bias")


def _norm(x: Tensor, parameters: tuple[Tensor, Tensor]) -> Tensor:
    return F.layer_norm(x, x.shape[-1:], *parameters)


def _bfloat16_product(left: Tensor, right: Tensor) -> Tensor:
    """Without oneDNN, torch's own kernel for the type is many times slower than going through float32."""
    return left @ right if runs_bfloat16() else (left.float() @ right.float()).bfloat16()


def _attend(query: Tensor, key: Tensor, value: Tensor, causal: bool = False) -> Tensor:
    """From (B, heads, tokens, 64) each to (B, tokens, width)."""
    if query.dtype == torch.bfloat16 and not causal:  # two plain products take half the time of the fused kernel
        attended = _bfloat16_product(_bfloat16_product(query * HEAD_WIDTH**-0.5, key.mT).softmax(dim=-1), value)
    else:
        attended = F.scaled_dot_product_attention(query, key, value, is_causal=causal)
    return attended.transpose(1, 2).flatten(2)


class _Linear:
    def __init__(self, weight: Tensor, bias: Tensor, silu: bool = False) -> None:
        self.dtype, self.silu = weight.dtype, silu
        if self.dtype == torch.bfloat16 and runs_bfloat16():
            self.weight, self.bias = torch.ops.mkldnn._reorder_linear_weight(weight, 197), bias
        else:
            self.weight, self.bias = weight.float(), bias.float()

    def __call__(self, x: Tensor) -> Tensor:
        if self.weight.is_mkldnn:
            activation = "swish" if self.silu else "none"
            return torch.ops.mkldnn._linear_pointwise(x.bfloat16(), self.weight, self.bias, activation, [], "")
        # Rounds where oneDNN does, before and after a float32 sum, so any processor can measure bfloat16's cost.
        x = F.linear(x.to(self.dtype).float(), self.weight, self.bias)
        return (F.silu(x, inplace=True) if self.silu else x).to(self.dtype)


class _Block:
    def __init__(self, checkpoint: _Checkpoint, name: str, dtype: torch.dtype = torch.float32) -> None:
        def read(suffix: str, scale: float = 1.0) -> Tensor:
            return checkpoint.read(f"{name}.{suffix}", scale).to(dtype)

        self.attention_norm, self.mlp_norm = checkpoint.norm(f"{name}.ln_1"), checkpoint.norm(f"{name}.ln_2")
        self.qkv = _Linear(read("attn.in_proj_weight"), read("attn.in_proj_bias"))
        self.mix = _Linear(read("attn.out_proj.weight"), read("attn.out_proj.bias"))
        self.up = _Linear(read("mlp.c_fc.weight", QUICK_GELU), read("mlp.c_fc.bias", QUICK_GELU), silu=True)
        self.down = _Linear(read("mlp.c_proj.weight", 1 / QUICK_GELU), read("mlp.c_proj.bias"))

    def _heads(self, x: Tensor) -> Tensor:
        """Queries, keys and values, each (B, heads, tokens, 64)."""
        return self.qkv(_norm(x, self.attention_norm)).unflatten(-1, (3, -1, HEAD_WIDTH)).permute(2, 0, 3, 1, 4)

    def mixed_by_likeness(self, x: Tensor) -> Tensor:
        query, _, value = self._heads(x)
        return self.mix(_attend(query, query, value))

    def __call__(self, x: Tensor, causal: bool = False, first_token_only: bool = False) -> Tensor:
        query, key, value = self._heads(x)
        if first_token_only:
            x, query = x[:, :1], query[:, :, :1]
        x = self.mix(_attend(query, key, value, causal)).float().add_(x)
        return self.down(self.up(_norm(x, self.mlp_norm))).float().add_(x)


class ImageTower:
    def __init__(self, path: Path, config: dict[str, Any], dtype: torch.dtype) -> None:
        checkpoint = _Checkpoint(path)
        self.patches = checkpoint.read("visual.conv1.weight")
        self.class_token = checkpoint.read("visual.class_embedding")
        self.positions = checkpoint.read("visual.positional_embedding")
        self.first_norm, self.last_norm = checkpoint.norm("visual.ln_pre"), checkpoint.norm("visual.ln_post")
        layers = range(config["vision_cfg"]["layers"])
        self.blocks = [_Block(checkpoint, f"visual.transformer.resblocks.{layer}", dtype) for layer in layers]
        self.projection = checkpoint.read("visual.proj").double()

    def _all_but_last_block(self, pixels: Tensor) -> Tensor:
        x = F.conv2d(pixels, self.patches, stride=self.patches.shape[-1])
        x = torch.cat([self.class_token.expand(len(x), 1, -1), x.flatten(2).transpose(1, 2)], dim=1)
        x = _norm(x + self.positions, self.first_norm)  # (B, tokens, width)
        for block in self.blocks[:-1]:
            x = block(x)
        return x

    def patch_embeddings(self, pixels: Tensor) -> Tensor:
        """Shape (B, patches, D). In the last block each patch attends to those like it, and so stays local."""
        x = self.blocks[-1].mixed_by_likeness(self._all_but_last_block(pixels))
        return _norm(x[:, 1:].float(), self.last_norm) @ self.projection.float()

    def __call__(self, pixels: Tensor) -> Tensor:
        x = self._all_but_last_block(pixels)
        # One picture at a time: a single row takes another kernel than several, which rounds differently.
        x = torch.cat([self.blocks[-1](tokens, first_token_only=True) for tokens in x.split(1)])
        return (_norm(x[:, 0], self.last_norm).double() @ self.projection).float()


class TextTower:
    def __init__(self, path: Path, config: dict[str, Any]) -> None:
        checkpoint = _Checkpoint(path)
        with safe_open(path, "pt") as file:
            self.vocabulary = file.get_tensor("token_embedding.weight")  # mapped: few rows are ever read
        self.positions = checkpoint.read("positional_embedding")
        layers = range(config["text_cfg"]["layers"])
        self.blocks = [_Block(checkpoint, f"transformer.resblocks.{layer}") for layer in layers]
        self.last_norm = checkpoint.norm("ln_final")
        self.projection = checkpoint.read("text_projection")

    def __call__(self, tokens: Tensor) -> Tensor:
        ends = tokens.argmax(dim=1)  # the end-of-text token has the highest id
        used = int(ends.max()) + 1  # attention is causal, so the padding changes nothing
        x = self.vocabulary[tokens[:, :used]].float() + self.positions[:used]
        for block in self.blocks:
            x = block(x, causal=True)
        return _norm(x[torch.arange(len(x)), ends], self.last_norm) @ self.projection
