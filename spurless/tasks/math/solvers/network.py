"""The network of all four solver kinds. The attribute names of every submodule are keys in saved weights."""

import torch
from torch import Tensor, nn

from spurless.config.schema import SolverSettings
from spurless.models.interface import Batch
from spurless.tasks.math.solvers import encoders
from spurless.tasks.math.solvers.decoding import DecoderMemory, DecoderOutput, DecoderState
from spurless.tasks.math.solvers.sequence_decoder import SequenceDecoder
from spurless.tasks.math.solvers.tree_decoder import TreeDecoder
from spurless.tasks.math.solvers.vocabulary import PADDING_ID


class SolverNetwork(nn.Module):
    def __init__(self, encoder: encoders.TokenEncoder, settings: SolverSettings, constant_count: int, mask_id: int):
        super().__init__()
        hidden, layer_count, dropout = settings.hidden, settings.layers, settings.dropout
        self.words, self.mask_id, self.word_dropout = encoder, mask_id, settings.word_dropout
        self.context = (
            encoders.BiLstm(encoder.width, hidden, layer_count, dropout)
            if layer_count and settings.kind != "constrained"
            else encoders.LinearProjection(encoder.width, hidden)
        )
        self.graph = encoders.GraphBlock(hidden) if settings.kind == "graph2tree" else None
        self.decoder = (
            TreeDecoder(hidden, constant_count, dropout)
            if settings.has_tree_decoder
            else SequenceDecoder(hidden, constant_count, max(layer_count, 1), dropout)
        )

    def embed_tokens(self, token_ids: Tensor) -> Tensor:
        """Look up the embeddings of `token_ids`, which may contain `PADDING_ID`."""
        embeddings: Tensor = self.words.embed(token_ids.clamp(min=0))
        return embeddings

    def mask_words(self, batch: Batch, word_mask: Tensor) -> Tensor:
        """Return the token ids of `batch`, with the mask token for the words in `word_mask` (rows, words)."""
        token_mask = word_mask.gather(1, batch["word_ids"].clamp(min=0)) & (batch["word_ids"] != PADDING_ID)
        return batch["token_ids"].masked_fill(token_mask, self.mask_id)

    def encode_batch(self, batch: Batch, embeddings: Tensor | None = None) -> encoders.EncoderOutput:
        """Encode `batch` from `embeddings`, or else from its token ids, with word dropout in training mode."""
        if embeddings is None:
            noise = torch.rand_like(batch["words"], dtype=torch.float) if self.training else 1.0
            is_dropped = (batch["ranks"] == PADDING_ID) & (noise < self.word_dropout)
            embeddings = self.embed_tokens(self.mask_words(batch, is_dropped))
        word_mask, token_states = batch["words"] != PADDING_ID, self.words(embeddings, batch["token_ids"] != PADDING_ID)
        states, summary = self.context(encoders.pool_subword_states(token_states, batch), word_mask)
        if self.graph:
            states = self.graph(states, batch).to(states.dtype)
        return encoders.EncoderOutput(states, word_mask, summary, batch["numbers"])

    def decode_first_step(self, batch: Batch, embeddings: Tensor | None = None) -> DecoderOutput:
        """Score the root symbol of each equation in `batch`, which is the operation evaluated last."""
        memory, state = self.decoder.initialize_state(self.encode_batch(batch, embeddings))
        return self.decoder.decode_step(memory, torch.arange(len(batch["words"]), device=batch["words"].device), state)

    def compute_target_log_probabilities(self, memory: DecoderMemory, state: DecoderState, batch: Batch) -> Tensor:
        """Return the log-probability (rows, steps) of any correct symbol in `batch`, or 0 for a step without one."""
        scores = self.decoder.decode_with_teacher_forcing(memory, state, batch["target_ids"]).log_softmax(2)
        target_mask = batch["target_mask"]
        return scores.masked_fill(~target_mask, torch.finfo(scores.dtype).min).logsumexp(2) * target_mask.any(2)
