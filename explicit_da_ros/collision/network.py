"""The CNN+LSTM: the one definition that training, export and GPU inference use."""

import torch
from torch import Tensor, nn

from explicit_da_ros.collision.encoders import Encoder, InceptionEncoder, ResidualEncoder
from explicit_da_ros.collision.settings import CollisionSettings

# Training also asks whether the contact comes within these shares of the horizon.
OTHER_HORIZONS = (0.35, 0.65, 1.4)


class Head(nn.Module):
    """Two LSTM layers and three dense ones. Without the LSTM, it averages the frames instead."""

    def __init__(self, features: int, hidden: int, recurrent: bool) -> None:
        super().__init__()
        self.recurrent = recurrent
        self.dropout = nn.Dropout(0.1)
        if recurrent:
            self.lstm = nn.LSTM(features, hidden, num_layers=2, batch_first=True)
            # The paper's random initial state: drawn once, learned, and carried into phase 2.
            self.state = nn.Parameter(0.1 * torch.randn(2, 2, 1, hidden))  # hidden and cell, by layer
        else:
            self.project = nn.Sequential(nn.Linear(features, hidden), nn.Tanh())
        self.dense = nn.Sequential(
            nn.Linear(hidden, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 2)
        )
        self.other_horizons = nn.Linear(hidden, len(OTHER_HORIZONS))

    def hidden(self, features: Tensor) -> Tensor:
        """The hidden features (windows, steps, hidden) after each step of (windows, steps, features)."""
        features = self.dropout(features)
        if not self.recurrent:
            seen = torch.arange(1, features.shape[1] + 1, device=features.device)
            return self.project(features).cumsum(dim=1) / seen[:, None]
        state = self.state.expand(-1, -1, features.shape[0], -1).contiguous()
        return self.lstm(features, (state[0], state[1]))[0]

    def logits(self, features: Tensor) -> Tensor:
        """Of `safe` and `collision` at the end of each window: (windows, 2)."""
        return self.dense(self.hidden(features)[:, -1])

    def forward(self, features: Tensor) -> Tensor:
        """The probability of a collision (windows,)."""
        return self.logits(features).softmax(dim=1)[:, 1]


class CollisionNetwork(nn.Module):
    def __init__(self, settings: CollisionSettings) -> None:
        super().__init__()
        self.settings = settings
        kind = InceptionEncoder if settings.encoder == "inception" else ResidualEncoder
        self.encoder: Encoder = kind(settings.input)
        self.head = Head(self.encoder.features, settings.hidden, settings.recurrent)
        for name, parameter in self.named_parameters():
            if "weight" in name and parameter.ndim > 1:
                nn.init.xavier_uniform_(parameter)

    def encode(self, windows: Tensor) -> Tensor:
        """Bytes (windows, steps, height, width, channels) as features (windows, steps, features)."""
        return self.encoder(windows.flatten(0, 1)).unflatten(0, windows.shape[:2])

    def forward(self, windows: Tensor) -> Tensor:
        return self.head(self.encode(windows))
