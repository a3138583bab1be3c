"""The `t2t` script."""

from t2t import command_line
from t2t.generate import generate
from t2t.train import train


def main(arguments: list[str] | None = None) -> None:
    command_line.run(train, generate, arguments=arguments)


if __name__ == "__main__":
    main()
