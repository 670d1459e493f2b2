"""The PressureVision++ network, with the parameter names of the authors' checkpoint."""

import segmentation_models_pytorch as smp
from torch import Tensor, nn

from pvpp.paper import BIN_PRESSURE_KPA, CROP_SIZE

PAPER_ENCODER = "se_resnext50_32x4d"


class LabelHead(nn.Module):
    """Logits for a whole crop, from the encoder's last map."""

    def __init__(self, channels: int, outputs: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(channels, channels, kernel_size=1)
        self.batch_norm1 = nn.BatchNorm2d(channels)
        self.mlp = nn.Sequential(
            nn.Linear(channels, 512),
            nn.BatchNorm1d(512),
            nn.ReLU(),
            nn.Dropout(0.2),
            nn.Linear(512, outputs),
        )

    def forward(self, features: Tensor) -> Tensor:
        pooled = self.batch_norm1(self.conv1(features)).relu().mean(dim=(2, 3))
        logits: Tensor = self.mlp(pooled)
        return logits


class Network(nn.Module):
    """Puts each pixel into a pressure bin, and gives a crop its contact labels.

    The labels are the five fingers, the palm (never trained), and, with `force_label`, high force.
    """

    input_size = CROP_SIZE
    """The least size to which a crop can be shrunk without changing what the network sees."""

    def __init__(
        self,
        encoder_name: str,
        encoder: nn.Module,
        decoder: nn.Module,
        segmentation_head: nn.Sequential,
        bottleneck_channels: int,
        force_label: bool,
    ) -> None:
        super().__init__()
        self.encoder_name = encoder_name
        self.force_label = force_label
        self.bottleneck_channels = bottleneck_channels
        self.encoder = encoder
        self.decoder = decoder
        self.segmentation_head = segmentation_head
        self.bottleneck_logits_model = LabelHead(bottleneck_channels, 6 + force_label)

    def encode(self, normalized: Tensor) -> list[Tensor]:
        """Return the encoder's maps, the finest first."""
        features: list[Tensor] = self.encoder(normalized)
        return features

    def decode(self, features: list[Tensor]) -> Tensor:
        """Return N×9×S×S bin logits, whose corners lie on the crop's corner pixels."""
        logits: Tensor = self.segmentation_head(self.decoder(features))
        return logits

    def forward(self, normalized: Tensor) -> tuple[Tensor, Tensor]:
        """Map N×3×448×448 normalized RGB to the bin logits and the label logits."""
        features = self.encode(normalized)
        return self.decode(features), self.bottleneck_logits_model(features[-1])


class PressureNetwork(Network):
    """The paper's feature pyramid, on any encoder of segmentation-models-pytorch. S is 448."""

    def __init__(
        self, encoder: str = PAPER_ENCODER, *, force_label: bool = True, imagenet: bool = False
    ) -> None:
        weights = "imagenet" if imagenet else None
        fpn = smp.FPN(encoder, encoder_weights=weights, classes=len(BIN_PRESSURE_KPA))
        channels = fpn.encoder.out_channels[-1]
        super().__init__(
            encoder, fpn.encoder, fpn.decoder, fpn.segmentation_head, channels, force_label
        )
