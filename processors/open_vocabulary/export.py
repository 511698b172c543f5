"""Export of OWL-ViT and SigLIP 2 to OpenVINO. This imports PyTorch, so it runs only in a child process.

Both vision towers take patches and their position embeddings, so one graph serves every input size. Both text towers
take token embeddings, so the large embedding tables stay on disk and are memory-mapped.
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov
import torch
from transformers import AutoModel, AutoTokenizer, OwlViTForObjectDetection
from transformers.utils import cached_file

from processors.open_vocabulary.quantization import quantize_encoder_layers

CLIP_MEAN, CLIP_STD = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
SIGLIP_MEAN = SIGLIP_STD = (0.5, 0.5, 0.5)
EXAMPLE_TOKEN_COUNT = 12


class _FunctionModule(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, network: Any, function: Callable[..., Any]) -> None:
        super().__init__()
        self.network, self._function = network, function

    def forward(self, first: Any, second: Any) -> Any:
        return self._function(first, second)


def export_owlvit(directory: Path, weights: str) -> None:
    network = OwlViTForObjectDetection.from_pretrained(weights).eval()
    vision, text, head = network.owlvit.vision_model, network.owlvit.text_model, network.class_head
    project = _fold_normalization(vision.embeddings.patch_embedding, CLIP_MEAN, CLIP_STD)
    positions = vision.embeddings.position_embedding.weight.detach()
    class_token = (vision.embeddings.class_embedding.detach() + positions[0])[None, None]

    def detect(patches: Any, patch_positions: Any) -> Any:
        tokens = vision.pre_layernorm(torch.cat([class_token, project(patches) + patch_positions], 1))
        tokens = vision.post_layernorm(vision.encoder(inputs_embeds=tokens).last_hidden_state)
        features = network.layer_norm(tokens[:, 1:] * tokens[:, :1])
        scale = head.elu(head.logit_scale(features)) + 1
        direction = torch.nn.functional.normalize(head.dense0(features), dim=-1)
        return network.box_head(features), torch.cat([direction, head.logit_shift(features)], -1) * scale

    def encode_text(embeddings: Any, causal_mask: Any) -> Any:
        tokens = embeddings + text.embeddings.position_embedding.weight[: embeddings.shape[1]]
        tokens = text.encoder(inputs_embeds=tokens, attention_mask=causal_mask).last_hidden_state
        return network.owlvit.text_projection(text.final_layer_norm(tokens[:, -1]))

    count = EXAMPLE_TOKEN_COUNT
    _export(directory / "vision.xml", network, detect, (1, count, project.in_features), (1, count, positions.shape[1]))
    _export(directory / "text.xml", network, encode_text, (1, count, text.config.hidden_size), (1, 1, count, count))
    np.save(directory / "positions.npy", positions[1:].numpy())
    np.save(directory / "tokens.npy", text.embeddings.token_embedding.weight.detach().half().numpy())
    AutoTokenizer.from_pretrained(weights).backend_tokenizer.save(str(directory / "tokenizer.json"))


def export_siglip(directory: Path, weights: str) -> None:
    network = AutoModel.from_pretrained(weights).eval()
    vision, text = network.vision_model, network.text_model
    project = _fold_normalization(vision.embeddings.patch_embedding, SIGLIP_MEAN, SIGLIP_STD)
    positions = vision.embeddings.position_embedding.weight.detach()

    def encode_image(patches: Any, patch_positions: Any) -> Any:
        tokens = vision.encoder(inputs_embeds=project(patches) + patch_positions).last_hidden_state
        return vision.head(vision.post_layernorm(tokens))

    def encode_text(embeddings: Any, token_positions: Any) -> Any:
        tokens = text.encoder(inputs_embeds=embeddings + token_positions).last_hidden_state
        return text.head(text.final_layer_norm(tokens[:, -1]))

    token_shape = (1, EXAMPLE_TOKEN_COUNT, positions.shape[1])
    _export(directory / "vision.xml", network, encode_image, (*token_shape[:2], project.in_features), token_shape)
    _export(directory / "text.xml", network, encode_text, token_shape, token_shape)
    np.save(directory / "positions.npy", positions.numpy())
    np.save(directory / "text_positions.npy", text.embeddings.position_embedding.weight.detach().numpy())
    np.save(directory / "tokens.npy", text.embeddings.token_embedding.weight.detach().half().numpy())
    shutil.copyfile(cached_file(weights, "tokenizer.model"), directory / "tokenizer.model")


def _fold_normalization(convolution: Any, mean: tuple[float, ...], std: tuple[float, ...]) -> Any:
    """The patch embedding as a linear layer on flattened BGR patches with values from 0 to 255."""
    weight = convolution.weight.detach() / torch.tensor(std).view(1, 3, 1, 1)
    bias = -(weight * torch.tensor(mean).view(1, 3, 1, 1)).sum((1, 2, 3))
    linear = torch.nn.Linear(weight[0].numel(), len(weight)).requires_grad_(False)
    linear.weight.data = weight.flip(1).permute(0, 2, 3, 1).flatten(1) / 255
    linear.bias.data = bias if convolution.bias is None else bias + convolution.bias.detach()
    return linear


def _export(path: Path, network: Any, function: Callable[..., Any], *shapes: tuple[int, ...]) -> None:
    """Trace `function` with a dynamic token count, and save it in int8."""
    dynamic_shapes = [[-1 if size == EXAMPLE_TOKEN_COUNT else size for size in shape] for shape in shapes]
    with torch.no_grad():
        examples = tuple(torch.zeros(shape) for shape in shapes)
        traced = torch.jit.trace(_FunctionModule(network, function), examples, check_trace=False)
        model = ov.convert_model(traced, example_input=examples, input=dynamic_shapes)
    quantize_encoder_layers(model)
    ov.save_model(model, path, compress_to_fp16=False)
