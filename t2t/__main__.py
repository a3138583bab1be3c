"""The `t2t` script."""

from t2t import command_line
from t2t.doctor import doctor
from t2t.evaluate import evaluate
from t2t.explain import explain
from t2t.generate import generate
from t2t.reproduce import reproduce
from t2t.train import train


def main(arguments: list[str] | None = None) -> None:
    command_line.run(train, generate, evaluate, explain, reproduce, doctor, arguments=arguments)


if __name__ == "__main__":
    main()
