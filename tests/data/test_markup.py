from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from t2t.data.markup import TAGS, as_html, tokenize_html, without_markup
from t2t.data.tokens import detokenize


def again(text):
    return detokenize([piece.token for piece in as_html(tokenize_html(text))])


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ('<P style="x">An <b>oak</b> desk &amp; stool.</P>\n', "<p>An <b>oak</b> desk &amp; stool.</p>"),
        ("<ul><li>a<li>£5<br/>c</ul>", "<ul><li>a</li><li>£5<br>c</li></ul>"),
        ("<li>a</b></li><p><p>b<ul></ul>", "<ul><li>a</li><p>b</p></ul>"),
        ('<p>See <a href="/x">it</a> https://a.example/b <img src="c"></p>', "<p>See it</p>"),
        ("<style>p {}</style><script>alert('<p>')</script><!-- x -->a &lt;b&gt;", "a &lt;b&gt;"),
    ],
)
def test_a_text_keeps_its_structure_and_nothing_else(text, written):
    assert again(text) == written


@pytest.mark.parametrize(
    ("cell", "fact"),
    [("<b>Oak</b>&trade;", "Oak™"), ("<Deluxe> <5 kg", "<Deluxe> <5 kg"), ("Salt&notes &amp; R&D", "Salt&notes & R&D")],
)
def test_markup_in_a_cell_is_not_a_fact(cell, fact):
    assert without_markup(cell) == fact


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from([*sorted(TAGS), "a", " ", "&", "<", ">", "<![x", "<!--", "<a", "<script>", "\u0301"])))
def test_any_text_comes_out_well_formed(pieces):
    text = again("".join(pieces)).replace("<br>", "<br/>").replace("<hr>", "<hr/>")
    assert all(f"<{each.tag}>" in TAGS and not each.attrib for each in ElementTree.fromstring(f"<p>{text}</p>").iter())
