"""The `t2t` script."""

from t2t.cli.app import run
from t2t.cli.check import check
from t2t.cli.doctor import doctor
from t2t.cli.evaluate import evaluate
from t2t.cli.explain import explain
from t2t.cli.generate import generate
from t2t.cli.reproduce import reproduce
from t2t.cli.review import review
from t2t.cli.train import train


def main(arguments: list[str] | None = None) -> None:
    run(review, train, generate, check, evaluate, explain, reproduce, doctor, arguments=arguments)


if __name__ == "__main__":
    main()
