"""The log again, for TensorBoard."""

from pathlib import Path

from t2t.errors import needing_packages


class Board:
    def __init__(self, folder: Path) -> None:
        with needing_packages("--tensorboard"):
            from torch.utils.tensorboard import SummaryWriter
        self.writer = SummaryWriter(str(folder))

    def __call__(self, entry: dict[str, float]) -> None:
        for name, value in entry.items():
            if name != "step":
                self.writer.add_scalar(name.replace("valid_", "valid/"), value, entry["step"])
        self.writer.flush()

    def close(self) -> None:
        self.writer.close()
