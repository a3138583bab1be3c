"""Right, held-back and wrong texts on regular styles: python -m bench.styles HOUSE_STYLE.py [STYLE ...]

HOUSE_STYLE.py is a yardstick that knows every right text of its styles. This adds two more in its form, and trains on
each with default settings.
"""

import argparse
import logging
import runpy
import statistics
import tempfile
from types import SimpleNamespace

import t2t
from t2t.cli.process import prepare_to_learn

FEMININE = ("lampe", "applique", "suspension")


def kettles(h: SimpleNamespace) -> object:
    def opening(row: dict[str, str]) -> list[str]:
        maker = f" by {row['maker']}" if "maker" in row else ""
        kettle = h.with_article(f"{row['finish']} kettle" if "finish" in row else "kettle")
        return [f"Meet the {row['model']}, {kettle}{maker}."]

    values = {
        "model": h.invented_name,
        "finish": h.one_of("steel|ivory|copper|enamel|glass|olive"),
        "maker": h.one_of("Hollin|Brae & Sons|Utterly|Kiln"),
        "litres": lambda draw: draw.choice(["0.8", "1", "1.2", "1.5", "1.7", "2"]),
        "seconds": h.number(45, 240),
        "cordless": h.one_of("true|false"),
        "origin": h.one_of("Portugal|Italy|Sweden|Japan"),
        "filters": h.number(1, 4),
        "cable": h.number(60, 120),
        "plugs": h.some_of("UK|EU|US|AU|CH"),
    }
    boiling = {"litres": lambda v: f"holds {v} litre{'s' * (v != '1')}", "seconds": lambda v: f"boils in {v} seconds"}
    being = {
        "cordless": lambda v: "cordless" if v == "true" else "wired to its base",
        "origin": lambda v: f"built in {v}",
    }
    packed = {
        "filters": lambda v: f"{v} spare filter{'s' * (v != '1')}",
        "cable": lambda v: h.with_article(f"{v} cm cable"),
    }
    plugs = {"plugs": lambda v: f"{h.listed(v.split(', '), 'or')} plugs"}
    others = [
        h.coordinated(["It", "This kettle"], boiling),
        h.coordinated(["It is"], being),
        h.coordinated(["In the box you will find", "The box contains"], packed),
        h.coordinated(["Order it with"], plugs),
    ]
    return h.Style(("model",), values, h.Sentence(("model", "finish", "maker"), opening), others)


def lampes(h: SimpleNamespace) -> object:
    def of(noun: str) -> str:
        return f"d'{noun}" if noun[0].lower() in "aeiouéo" else f"de {noun}"

    def opening(row: dict[str, str]) -> list[str]:
        article = "une" if row["type"] in FEMININE else "un"
        return [f"{row['nom']} est {article} {row['type']}{' ' + of(row['marque']) if 'marque' in row else ''}."]

    values = {
        "nom": h.invented_name,
        "type": h.one_of("lampe|lustre|applique|plafonnier|suspension"),
        "marque": h.one_of("Clairval|Orane|Maison Duc|Élancourt"),
        "matière": h.one_of("laiton|acier|verre|osier|chêne|albâtre"),
        "ampoules": h.number(1, 5),
        "variateur": h.one_of("oui|non"),
        "hauteur": h.number(20, 180),
        "prix": lambda draw: f"{draw.randint(20, 400)}.{draw.choice(['00', '50', '90'])}",
    }
    having = {
        "ampoules": lambda v: f"{v} ampoule{'s' * (v != '1')}",
        "variateur": lambda v: "un variateur" if v == "oui" else "un simple interrupteur",
    }
    figures = {"hauteur": lambda v: f"mesure {v} cm de haut", "prix": lambda v: f"coûte {v.replace('.', ',')} €"}
    others = [
        h.coordinated(["Le corps est fait"], {"matière": of}, "et"),
        h.coordinated(["Ce modèle comprend", "Vous recevez"], having, "et"),
        h.coordinated(["Ce modèle"], figures, "et"),
    ]
    return h.Style(("nom", "type"), values, h.Sentence(("nom", "type", "marque"), opening), others)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yardstick")
    parser.add_argument("styles", nargs="*")
    options = parser.parse_args()
    prepare_to_learn()
    logging.disable(logging.WARNING)
    h = SimpleNamespace(**runpy.run_path(options.yardstick))
    styles = h.STYLES | {"kettles": kettles(h), "lampes": lampes(h)}
    for name in options.styles or styles:
        for described in (15, 30, 100):
            scores = []
            for seed in range(5):
                rows = list(h.sheet(styles[name], described, seed))
                with tempfile.TemporaryDirectory() as out:
                    results = t2t.fit(rows, out=out).generate(rows)
                filled = [{"description": "" if result.flagged else result.text} for result in results]
                scores.append(h.score(styles[name], rows, filled))
            print(
                name,
                described,
                {key: round(statistics.fmean(s[key] for s in scores), 2) for key in scores[0]},
                flush=True,
            )


if __name__ == "__main__":
    main()
